"""ctypes cannot read the headers, so the C compiler checks what the package says of them."""

import ctypes

import pytest
from support import SOURCE, run

from ckpt import _c


def compile_assertions(conditions, status=0):
    lines = [f'_Static_assert({condition}, "{condition}");' for condition in conditions]
    code = "\n".join(['#include "ckpt_tools.h"', *lines])
    options = "-fsyntax-only", "-DCKPT_NO_MPI", f"-I{SOURCE}/include"
    run("cc", *options, "-x", "c", "-", input=code, status=status)


def test_constants_and_structures_are_those_of_the_headers():
    conditions = [f"CKPT_{status.name} == {status.value}" for status in _c.Status]
    for name, value in vars(_c).items():
        if name.isupper() and isinstance(value, int):
            conditions.append(f"CKPT_{name} == {value}")
        elif isinstance(value, type) and issubclass(value, ctypes.Structure):
            c_type = f"ckpt_{name.lower()}"
            conditions.append(f"sizeof({c_type}) == {ctypes.sizeof(value)}")
            for field, _ in value._fields_:
                place = getattr(value, field)
                conditions.append(f"offsetof({c_type}, {field}) == {place.offset}")
                conditions.append(f"sizeof((({c_type} *)0)->{field}) == {place.size}")
    assert "CKPT_F64 == 10" in conditions
    assert "offsetof(ckpt_box, shape) == 8" in conditions
    compile_assertions(conditions)
    compile_assertions(["CKPT_F64 == 11"], status=1)


@pytest.mark.parametrize("function", [name for name in vars(_c.lib) if name.startswith("ckpt_")])
def test_a_function_has_as_many_arguments_as_in_its_header(function):
    headers = "".join(path.read_text() for path in SOURCE.glob("include/ckpt*.h"))
    (declaration,) = (
        text for text in headers.split("CKPT_API ") if text.split("(")[0].endswith(function)
    )
    arguments = declaration.split("(", 1)[1].split(");")[0]
    count = 0 if arguments == "void" else arguments.count(",") + 1
    assert len(getattr(_c.lib, function).argtypes) == count
