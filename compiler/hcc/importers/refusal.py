"""What the user is told of a model that hcc cannot compile."""

from hcc.errors import InputError

DISTIL = (
    "distil it: label your rows with the model's own predictions and run `hcc train` on them, "
    "or train on the true labels."
)


def unsupported(name: str, why: str = "") -> InputError:
    return InputError(f"hcc cannot compile {name}{why and ': '}{why}. Instead, {DISTIL}")


def unfitted(model: object) -> InputError:
    return InputError(f"This {type(model).__name__} is not fitted. Call its fit method before you save or compile it.")
