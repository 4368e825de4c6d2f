"""Give each peer's code the API of an hcc build named `model`, so that all are measured alike."""

from dataclasses import dataclass

from benchmarks.peers.letter import letter

NAME = "model"


@dataclass(frozen=True)
class Program:
    source: str
    functions: tuple  # those that count as flash
    takes_integers: bool = True  # if not, its `quantize` refuses every row
    suffix: str = ".c"
    includes: tuple = ()


def from_integers(code, ctype, call, includes=()) -> Program:
    """`call` classifies `input`, an array of `ctype`. On Letter a cast is all the input stage that it needs."""
    features = letter().train[0].shape[1]
    api = f"""
int model_quantize(const float *features, {ctype} *input)
{{
    for (int i = 0; i < {features}; i++) input[i] = ({ctype})(int)features[i];
    return 0;
}}

int model_predict_q(const {ctype} *input) {{ return {call}; }}

int model_predict(const float *features)
{{
    {ctype} input[{features}];
    model_quantize(features, input);
    return model_predict_q(input);
}}
"""
    return Program(code + api + _label_function(), ("predict", "label"), includes=includes)


def from_floats(code, body, suffix=".c", includes=()) -> Program:
    """`body` returns the class of `features`."""
    api = f"""
int model_quantize(void) {{ return -1; }}
int model_predict_q(void) {{ return -1; }}
int model_predict(const float *features) {{ {body} }}
{_label_function()}"""
    if suffix == ".cpp":
        api = f'\nextern "C" {{{api}}}\n'
    return Program(code + api, ("predict", "label"), takes_integers=False, suffix=suffix, includes=includes)


def _label_function():
    names = ", ".join(f'"{label}"' for label in letter().labels)
    return f"""
static const char labels[][2] = {{{names}}};
const char *model_label(int index) {{ return (unsigned)index < sizeof labels / 2 ? labels[index] : 0; }}
"""
