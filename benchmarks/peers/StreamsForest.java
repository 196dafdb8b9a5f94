import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Kafka Streams on one thread, with Jackson's streaming parser and the shipped forest as flat arrays.
 * It checks no record. Given a commit interval, it publishes every score, exactly once. Without one
 * it publishes alerts, after a first pass over the backlog that warms the JVM up.
 */
public class StreamsForest implements Processor<byte[], byte[], String, String> {
    static final JsonFactory JSON =
            JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();

    record Trees(int[] roots, int[] feature, float[] threshold, int[] children, double[] value) {}

    record Forest(List<String> features, double threshold, double[] center, double[] scale, Trees trees) {}

    static String broker, prefix, folder;
    static Forest forest;
    static final Map<String, Integer> COLUMNS = new HashMap<>();
    static CountDownLatch unseen = new CountDownLatch(0);
    static double threshold;

    ProcessorContext<String, String> context;
    final float[] inputs = new float[forest.center.length];

    public static void main(String[] arguments) throws IOException, InterruptedException {
        broker = arguments[0];
        prefix = arguments[1];
        String group = arguments[2];
        folder = arguments[3];
        forest = new ObjectMapper().readValue(new File(folder, "forest.json"), Forest.class);
        forest.features.forEach(name -> COLUMNS.put(name, COLUMNS.size()));
        if (arguments.length > 4) {
            start(group, "scores", Map.of(
                    "processing.guarantee", "exactly_once_v2", "commit.interval.ms", arguments[4],
                    "auto.offset.reset", "latest"));
            return;
        }
        threshold = forest.threshold;
        unseen = new CountDownLatch(Integer.parseInt(Files.readString(Path.of(folder, "backlog"))));
        try (KafkaStreams warmUp = start(group + "-warm-up", "shadow-alerts", Map.of())) {
            unseen.await();
        }
        start(group, "alerts", Map.of("commit.interval.ms", 1000));
    }

    static KafkaStreams start(String group, String output, Map<String, Object> more) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", broker);
        settings.put("application.id", group);
        settings.put("state.dir", new File(folder, group).getPath());
        settings.put("producer.linger.ms", 1);
        settings.putAll(more);
        var bytes = Serdes.ByteArray().deserializer();
        var text = Serdes.String().serializer();
        Topology topology = new Topology()
                .addSource("in", bytes, bytes, prefix + "transactions")
                .addProcessor("score", StreamsForest::new, "in")
                .addSink("out", prefix + output, text, text, "score");
        KafkaStreams streams = new KafkaStreams(topology, settings);
        streams.start();
        return streams;
    }

    @Override
    public void init(ProcessorContext<String, String> context) {
        this.context = context;
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        String id = parse(record.value());
        double score = score();
        if (score >= threshold) {
            String result = "{\"transaction_id\":\"" + id + "\",\"score\":" + score + "}";
            context.forward(new Record<>(id, result, System.currentTimeMillis()));
        }
        unseen.countDown();
    }

    /** Fills in the inputs, and returns the id. */
    String parse(byte[] value) {
        String id = null;
        try (JsonParser parser = JSON.createParser(value)) {
            parser.nextToken();
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String name = parser.currentName();
                parser.nextToken();
                Integer column = COLUMNS.get(name);
                if (column != null)
                    inputs[column] = (float) ((parser.getDoubleValue() - forest.center[column]) / forest.scale[column]);
                else if (name.equals("id")) id = parser.getText();
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return id;
    }

    double score() {
        Trees trees = forest.trees;
        double sum = 0;
        for (int node : trees.roots) {
            while (trees.children[2 * node] != node)
                node = trees.children[2 * node + (inputs[trees.feature[node]] > trees.threshold[node] ? 1 : 0)];
            sum += trees.value[node];
        }
        return sum / trees.roots.length;
    }
}
