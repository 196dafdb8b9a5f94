import yaml
from jsonschema import Draft7Validator

from fraudcore.kafka.settings import Topics
from tests.support.processes import ROOT


def test_real_output_on_every_topic_fits_the_asyncapi_document(site, scored):
    document = yaml.safe_load((ROOT / "docs/asyncapi.yaml").read_text())
    assert sorted(document["channels"]) == sorted(Topics("").all)
    site.worker("--shadow", "dnn")
    site.run("replay", scored.path, "--rate", "max", "--limit", 400)
    site.produce([b"{}"])
    site.wait_until_committed()
    for topic, channel in document["channels"].items():
        [message] = channel["messages"].values()
        if topic == "dead-letters":
            part = "headers"
            found = [{k: v.decode() for k, v in r.headers()} for r in site.records(topic)]
        else:
            part, found = "payload", site.values(topic)
        schema = {"$ref": f"{message['$ref']}/{part}", "components": document["components"]}
        assert found
        for instance in found:
            Draft7Validator(schema).validate(instance)
        if topic != "transactions":
            described = document["components"]["messages"][message["$ref"].split("/")[-1]][part]
            assert found[0].keys() <= described["properties"].keys()
