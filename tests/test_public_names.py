"""The names that users' programs rely on. A release may add to these lists, and may never take from them."""

import inspect
import re
from pathlib import Path

import pytest
import typer

import hcc
import hcc_bindings
from hcc.cli.main import app
from hcc.device.boards import find_board
from hcc.targets import TARGETS
from hcc_bindings import CompiledModel
from tests.support import needs

SHARED_SETTINGS = "class_weight random_state n_jobs verbose"
SIGNATURES = {
    "AutoClassifier": f"teacher * time_limit taxonomy {SHARED_SETTINGS}",
    "BHCDClassifier": f"lam * method time_limit {SHARED_SETTINGS}",
    "ERHCClassifier": f"taxonomy lam * method time_limit {SHARED_SETTINGS}",
    "EventDetector": "rate * background_label time_limit class_weight random_state verbose",
    "SignalClassifier": "window hop * rate classifier teacher time_limit class_weight random_state n_jobs verbose "
    "mounting",
    "assert_parity": "source test * min_agreement target test_labels test_background",
    "check_data": "data * report",
    "compile_model": "model * budget ram max_classifiers max_instructions lam bits min_agreement target data test "
    "name extras no_labels sure format report min_accuracy fill clock max_time class_order known beam missing "
    "hop rate spare_classes labels test_labels label_pattern keep false_alarms test_background",
    "load_model": "path * trust",
    "save_model": "model path * test test_background keep_rows",
}
STATUSES = {"HccError": 2, "InputError": 2, "ToolError": 2, "ParityError": 1, "NoFitError": 3}
FLAGS = {
    "train": "-o --output --method --label --taxonomy --test --validation --group --drop --drop-missing "
    "--class-weight --time-limit --teacher --trust --no-rows --seed --jobs --json "
    "--window --hop --events --rate --group-pattern --labels --test-labels --keep --fill "
    "--label-pattern --channels --resample --mounting --detect --background --background-label --test-background",
    "compile": "--budget --ram --max-classifiers --max-instructions --min-agreement --lambda --bits --target --data "
    "--labels --test-labels --label-pattern --keep "
    "--test -o --output --name --with --sure --no-labels --format --report --label --drop-missing --trust --json "
    "--min-accuracy --drop --fill --dump-ir --clock --max-time --class-order --known --beam --missing --hop --rate "
    "--spare-classes --false-alarms --test-background",
    "inspect": "--target --budget --data --class-order --missing --trust --json --hop --rate",
    "verify": "--test --test-labels --target --board --port --baud --rows --min-agreement --drop-missing --json "
    "--min-accuracy --test-background",
    "data": "--report --json --label --labels --label-pattern --test --test-labels --validation --group --drop --keep "
    "--drop-missing --fill --window --hop --events --rate --group-pattern --channels --resample "
    "--detect --background --background-label --test-background",
    "predict": "--trust --csv --hop --rate",
    "flash": "--board --port --dry-run",
    "targets": "--json",
}
PARITY_KEYS = (
    "accuracy float_accuracy agreement bit_exact mismatches rows_checked rows_from checked_on "
    "recall_by_class synthetic_rows"
)
EMULATION_KEYS = (
    "target emulator compiler flash_bytes stack_bytes mean_instructions mean_instructions_q worst_instructions"
)
C_LINES = """
#define M_N_FEATURES 1
#define M_N_CLASSES 4
#define M_N_CONCEPTS 7
typedef int16_t m_input_t;
int m_predict(const float *features);
int m_quantize(const float *features, m_input_t *input);
int m_predict_q(const m_input_t *input);
const char *m_label(int index);
int m_predict_int(const int32_t *counts);
int m_predict_confidence(const float *features, int *percent);
int m_predict_sure(const float *features);
int m_parent(int index);
const char *m_concept_name(int index);
int m_selftest(void);
enum m_class {
M_CLASS_BIRD_OWL = 0
#define M_MODEL_HASH
M_FEATURE_X = 0
"""


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    positional = [each.name for each in listed if each.kind is each.POSITIONAL_OR_KEYWORD]
    return " ".join([*positional, "*", *(each.name for each in listed if each.kind is each.KEYWORD_ONLY)])


def public(owner):
    return {name for name in dir(owner) if not name.startswith("_")}


def words(text):
    return set(text.split())


def test_python():
    assert set(hcc.__all__) == {*SIGNATURES, *STATUSES, "Build"}
    assert {name: parameters(getattr(hcc, name)) for name in SIGNATURES} == SIGNATURES
    assert {name: getattr(hcc, name).exit_status for name in STATUSES} == STATUSES
    assert public(hcc.Build) == words("source header summary write predict")
    for estimator in hcc.AutoClassifier, hcc.BHCDClassifier, hcc.ERHCClassifier:
        assert parameters(estimator.fit) == "self X y * groups validation"
        assert parameters(estimator.predict_confidence) == "self X *"
    assert parameters(hcc.EventDetector.fit) == "self recordings y groups * background validation channel_names"


def test_bindings():
    assert set(hcc_bindings.__all__) == {"BuildError", "CompiledModel"}
    assert parameters(CompiledModel) == "source name *"
    assert public(CompiledModel) == words(
        "new_memory learn predict_learned "
        "from_file predict quantize predict_q label predict_int predict_confidence predict_sure parent concept_name "
        "selftest observe"
    )


def test_commands_and_flags():
    commands = typer.main.get_command(app).commands
    flags = {name: {f for p in command.params for f in p.opts if f[0] == "-"} for name, command in commands.items()}
    assert flags == {name: words(listed) for name, listed in FLAGS.items()}


def test_targets_and_boards():
    assert set(TARGETS) == words("host cortex-m0plus cortex-m3 cortex-m4 cortex-m7 cortex-m33 cortex-m55 rv32imc avr")
    for board in "uno", "mega", "microbit", "stm32f405", "hifive1", "mps2-an386", "mps3-an547":
        assert find_board(board).name == board


@pytest.fixture
def trained(run_hcc):
    labels = "bird/owl", "bird/tit", "fish/cod", "fish/eel"
    Path("rows.csv").write_text("label,x\n" + "".join(f"{labels[row // 20]},{row // 4}.5\n" for row in range(80)))
    return run_hcc("train", "rows.csv", "--method", "erhc", "-o", "m.pkl", "--jobs", 1, "--json").json


@needs("arm-none-eabi-gcc")
def test_json_keys(run_hcc, trained):
    assert set(trained) == words(
        "method classes features candidates classifiers mean_evaluations accuracy validation_accuracy test_rows model "
        "mtc accuracy_by_level accuracy_estimated validation_accuracy_estimated synthetic_rows recall_by_class "
        "feature_names"
    )
    compiled = run_hcc("compile", "m.pkl", "--target", "cortex-m4", "--json").json
    assert set(compiled) == words(
        "name target family classifiers mean_evaluations lambda bits rank flash_bytes flash_parts measured_by "
        f"ram_bytes worst_instructions validation_accuracy emulated warnings files mtc accuracy_by_level {PARITY_KEYS} "
        "validation_accuracy_estimated limits_checked_on unused_features beam"
    )
    assert set(compiled["emulated"]) == words(f"{EMULATION_KEYS} rows_checked")
    verified = run_hcc("verify", "m.c", "--target", "cortex-m4", "--json").json
    assert set(verified) == words(f"{PARITY_KEYS} {EMULATION_KEYS}")
    inspected = run_hcc("inspect", "m.pkl", "--json").json
    assert set(inspected) == words("method classes features frontier")
    assert set(inspected["frontier"][0]) == words(
        "family flash_bytes classifiers mean_evaluations lambda bits rank validation_accuracy "
        "ram_bytes worst_instructions lambda_range validation_accuracy_estimated"
    )
    assert set(run_hcc("targets", "--json").json) == words("targets boards install")


def test_c(run_hcc, trained):
    extras = "confidence,hierarchy,int-input,selftest"
    assert run_hcc("compile", "m.pkl", "--target", "host", "--with", extras).status == 0
    header = Path("m.h").read_text()
    assert [line for line in C_LINES.splitlines() if line not in header] == []
    assert {"M_SECTION", "M_OBSERVE"} <= set(re.findall(r"\w+", Path("m.c").read_text()))
