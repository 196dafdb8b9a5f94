import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.json.JsonConverter;

/** Prints a change event for each amount given, as Connect's converter writes it by default. */
class ConnectRecords {
    public static void main(String[] amounts) {
        Schema row = SchemaBuilder.struct().optional()
            .field("id", Schema.INT64_SCHEMA)
            .field("amt", Decimal.schema(2))
            .field("fee", Decimal.builder(3).optional().build())
            .field("booked", Timestamp.SCHEMA)
            .field("day", Date.SCHEMA)
            .build();
        Schema change = SchemaBuilder.struct()
            .field("before", row).field("after", row).field("op", Schema.STRING_SCHEMA)
            .build();
        try (JsonConverter converter = new JsonConverter()) {
            converter.configure(Map.of(), false);
            for (String amount : amounts) {
                Struct after = new Struct(row)
                    .put("id", 7L)
                    .put("amt", new BigDecimal(amount))
                    .put("booked", new java.util.Date(1_709_287_200_000L))
                    .put("day", new java.util.Date(19_783 * 86_400_000L));
                Struct event = new Struct(change).put("after", after).put("op", "c");
                print(converter.fromConnectData("payments", change, event));
                print(converter.fromConnectData("payments", row, after));
            }
        }
    }

    static void print(byte[] record) {
        System.out.println(new String(record, StandardCharsets.UTF_8));
    }
}
