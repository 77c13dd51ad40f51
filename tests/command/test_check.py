"""`fieldfold check`, `schema` and the command line itself."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from command_support import configure, run

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "configuration.md"
EXAMPLES = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def schema():
    schema = json.loads(run("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return schema


def test_check_says_what_will_be_computed_and_touches_nothing():
    said = run("check", configure({"diagnostics": {"rho": "integral"}}, fields="phi", statistics="kurtosis")).stdout
    assert all(word in said for word in ("phi", "kurtosis", "rho", "integral"))
    assert [path.name for path in Path().iterdir()] == ["run.yaml"]


def test_check_gives_the_memory_of_a_grid():
    def gibibytes(*options):
        said = run("check", configure({"memory": {"depth": 4}}), *options).stdout
        held, peak = re.search(r"([\d.]+) GiB of memory.* make that ([\d.]+) GiB", said).groups()
        assert float(peak) > float(held)
        return float(held)

    # A mean is 8 bytes a value, and each of the steps that are kept 8 or 4 more.
    cube = gibibytes("--cells", "1024x1024x1024")
    assert 32 <= cube <= 56
    assert 3 * cube <= gibibytes("--cells", 1024, 1024, 1024, "--vectors", "x") <= 3 * 56
    assert 12 <= cube - gibibytes("--cells", "1024x1024x1024", "--type", "float32") <= 16


def test_check_tries_a_region_on_the_grid():
    config = configure(region={"x": -0.5})
    assert "region" in run("check", config, "--cells", "8x8", status=1).stderr
    run("check", config, "--cells", "8x8", "--origin", -1, 0, "--spacing", 0.25)


@pytest.mark.parametrize("command", [["check", "run.yaml"], ["average", "run.yaml", "absent.pvd"]])
def test_a_mistake_is_named_with_its_line(command):
    Path("run.yaml").write_text("averages:\n  a:\n    fields: x\n    statistcs: mean\n")
    done = run(*command, status=1)
    assert "run.yaml:4" in done.stderr and "'statistics'" in done.stderr and not done.stdout


@pytest.mark.parametrize("arguments", [[], ["fold"], ["average", "a.yaml"], ["check", "a.yaml", "--cells", "many"]])
def test_usage_errors(arguments):
    assert "--help" in run(*arguments, status=2).stderr


def test_version():
    assert re.fullmatch(r"fieldfold \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_pass_the_parser_and_the_schema(example, schema):
    config = yaml.safe_load(example)
    jsonschema.validate(config, schema)
    computes = config.keys() & {"averages", "diagnostics", "selections"}
    Path("run.yaml").write_text(example if computes else example + "diagnostics: {x: mean}\n", encoding="utf-8")
    run("check", "run.yaml")


def test_the_manual_has_every_key_and_word(schema):
    def names(node):
        if isinstance(node, dict):
            yield from node.get("properties", [])
            yield from [node["const"]] if "const" in node else []
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
            yield from names(child)

    manual = MANUAL.read_text(encoding="utf-8")
    assert len(set(names(schema))) > 50
    assert [name for name in names(schema) if not re.search(rf"[`.{{]{name}[`:]", manual)] == []


@pytest.mark.parametrize(
    "keys",
    [{"statistcs": "mean"}, {"statistics": ["median"]}, {"phase": {"period": 1}}, {"window": {"length": -1}}],
    ids=str,
)
def test_the_schema_refuses_what_the_parser_does(keys, schema):
    run("check", configure(**keys), status=1)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(Path("run.yaml").read_text()), schema)
