"""The check of each C API, by the name of its input format."""

from hcc.check.api_check import ApiCheck
from hcc.check.detectors import DetectorCheck
from hcc.check.streams import StreamCheck
from hcc.check.tables import TableCheck
from hcc.ir.detection import DetectorFormat
from hcc.ir.input_format import TableFormat
from hcc.ir.model import Model
from hcc.ir.signal_format import SignalFormat

_CHECKS: dict[str, type[ApiCheck]] = {
    TableFormat.name: TableCheck,
    SignalFormat.name: StreamCheck,
    DetectorFormat.name: DetectorCheck,
}


def check_of(model: Model) -> ApiCheck:
    return _CHECKS[model.input.format.name](model)
