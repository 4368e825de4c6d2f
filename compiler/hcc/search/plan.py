"""One way to build one candidate."""

from dataclasses import dataclass, replace

from hcc.costs.model import Cost, function_copies
from hcc.ir.candidates import Candidate
from hcc.ir.code import Code
from hcc.ir.program import Program
from hcc.ir.stage import Widths


@dataclass(frozen=True, eq=False)
class Plan:
    """A candidate, with a kernel for each of its stages. Plans that give the same C are equal."""

    candidate: Candidate
    cost: Cost

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        kernels = ", ".join(kernel.name for kernel in self.program.kernels if kernel)
        return f"{self.program.model}\nkernels: {kernels or 'none'}\n{self.program}"

    @property
    def program(self) -> Program:
        return self.cost.program

    @property
    def widths(self) -> Widths:
        return tuple(kernel.bits if kernel else 0 for kernel in self.program.kernels)

    @property
    def bits(self) -> int | None:
        """The widest in use."""
        return max(self.widths) or None

    @property
    def classifiers(self) -> int:
        return self.candidate.model.n_hyperplanes

    def with_extras(self, extras: tuple[Code, ...]) -> "Plan":
        return replace(self, cost=replace(self.cost, program=replace(self.program, extras=extras)))

    def shares_code(self, other: "Plan") -> bool:
        """Whether the two hold the same runtime functions."""
        return function_copies(self.program) == function_copies(other.program)

    @property
    def _key(self) -> object:
        program = self.program
        return self.candidate, program.kernels, program.table_bytes, tuple(map(type, program.model.stages))
