"""Writes lines of TTIR."""

from collections.abc import Sequence

from .table import Header

TABLE = "%oddlane_table"
POINTER = "!tt.ptr<i64>"


def block(shape: Sequence[str], lane: str) -> str:
    return f"tensor<{'x'.join([*shape, lane])}>" if shape else lane


class Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names = 0

    def name(self) -> str:
        self._names += 1
        return f"%oddlane_{self._names}"

    def emit(self, op: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {op}")
        return name

    def constant(self, number: int, lane: str = "i64") -> str:
        return self.emit(f"arith.constant {number} : {lane}")

    def splat(self, scalar: str, lane: str, shape: Sequence[str]) -> str:
        return self.emit(f"tt.splat {scalar} : {lane} -> {block(shape, lane)}") if shape else scalar

    def address(self, index: int | str) -> str:
        offset = self.constant(index) if isinstance(index, int) else index
        return self.emit(f"tt.addptr {TABLE}, {offset} : {POINTER}, i64")

    def read(self, index: int | str) -> str:
        return self.emit(f"tt.load {self.address(index)} : {POINTER}")

    def atomic(self, kind: str, index: int, value: str, mask: str) -> str:
        operands = f"{self.address(index)}, {value}, {mask}"
        return self.emit(f"tt.atomic_rmw {kind}, relaxed, gpu, {operands} : ({POINTER}, i64, i1) -> i64")

    def least(self, values: str, shape: list[str]) -> str:
        while shape:
            left, right, less = self.name(), self.name(), self.name()
            values = self.emit(
                f'"tt.reduce"({values}) <{{axis = {len(shape) - 1} : i32}}> ({{\n'
                f"^bb0({left}: i64, {right}: i64):\n"
                f"{less} = arith.minsi {left}, {right} : i64\n"
                f"tt.reduce.return {less} : i64\n"
                f"}}) : ({block(shape, 'i64')}) -> {block(shape[:-1], 'i64')}"
            )
            shape = shape[:-1]
        return values

    def program_id(self, axis: str) -> str:
        """Emits the program's id in the whole grid, as an i64."""
        own = self.emit(f"arith.extsi {self.emit(f'tt.get_program_id {axis} : i32')} : i32 to i64")
        return self.emit(f"arith.addi {own}, {self.read(Header[f'PROGRAM_{axis.upper()}'])} : i64")
