"""ckpt.h and ckpt_tools.h, declared for ctypes, which releases the GIL during every call.

Names are those of the headers, less CKPT_. A test compares the values and layouts with them.
"""

import ctypes
import enum
import os
import sys
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)
from typing import Any

Status = enum.IntEnum(
    "Status",
    "OK ENOENT EEXIST EARG EMISMATCH ETILING ECORRUPT EVERSION ESTALE EBUSY EREJECTED ELIMIT "
    "ENOSPC EIO ENOMEM",
    start=0,
)

MAX_DIMS = 8
READ, CREATE, OVERWRITE, APPEND = range(4)
CHECKPOINT, OUTPUT, FAILED, REPLACE, LOCAL, PINNED = 1, 2, 4, 8, 16, 32
COPY, SHARED, JOINED, UNTILED, CONVERT, OPTIONAL, ANY_STRIDES = 1, 2, 4, 8, 16, 32, 1 << 13
I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C64, C128, TEXT, F16, BF16, BOOL = range(1, 17)
SUM, MAXIMUM = range(2)
CALL_REDUCE, CALL_SCAN, CALL_BROADCAST, CALL_SEND = range(4)
CALL_BARRIER, CALL_TEST, CALL_RECEIVE, CALL_SPLIT, CALL_SPLIT_BY_NODE = range(4, 9)


class Step(ctypes.Structure):
    _fields_ = (
        ("number", c_int64),
        ("serial", c_uint64),
        ("label", c_char_p),
        ("flags", c_uint),
        ("writers", c_int),
        ("entries", c_uint64),
        ("bytes", c_uint64),
        ("time_ns", c_int64),
        ("stored_bytes", c_uint64),
    )


class Box(ctypes.Structure):
    _fields_ = (
        ("ndims", c_int),
        ("shape", c_uint64 * MAX_DIMS),
        ("start", c_uint64 * MAX_DIMS),
        ("count", c_uint64 * MAX_DIMS),
        ("stride", c_int64 * MAX_DIMS),
    )


class Entry(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("is_array", c_bool),
        ("shared", c_bool),
        ("writer", c_int),
        ("size", c_uint64),
        ("type", c_int),
        ("ndims", c_int),
        ("shape", c_uint64 * MAX_DIMS),
        ("untiled", c_bool),
    )


class Attr(ctypes.Structure):
    _fields_ = (("key", c_char_p), ("type", c_int), ("count", c_size_t))


class Meter(ctypes.Structure):
    _fields_ = (("advance", c_void_p), ("context", c_void_p))


class Ranks(ctypes.Structure):
    _fields_ = (
        ("rank", c_int),
        ("size", c_int),
        ("anonymous", c_bool),
        ("reduce", c_void_p),
        ("broadcast", c_void_p),
        ("context", c_void_p),
    )


class Call(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("channel", c_int),
        ("context", c_void_p),
        ("data", c_void_p),
        ("size", c_size_t),
        ("peer", c_int),
        ("tag", c_int),
        ("request", c_int),
        ("how", c_int),
        ("done", c_bool),
    )


Perform = ctypes.CFUNCTYPE(c_bool, POINTER(Call))


class Transport(ctypes.Structure):
    _fields_ = (("rank", c_int), ("size", c_int), ("perform", Perform), ("context", c_void_p))


def _load() -> ctypes.CDLL:
    # After pip install -e, the package has two directories.
    for directory in sys.modules[__name__.rpartition(".")[0]].__path__:
        if os.path.exists(path := os.path.join(directory, "libckpt_serial.so")):
            return ctypes.CDLL(path)
    raise ImportError("ckpt's C library has not been built; run `pip install .` in the checkout")


lib = _load()


def _declare(name: str, *arguments: Any, gives: Any = c_int) -> None:
    function = getattr(lib, "ckpt_" + name)
    function.argtypes = arguments
    function.restype = gives


_handle = _data = c_void_p
_text = c_char_p
_out = POINTER(c_void_p)
_count = POINTER(c_size_t)
_box = POINTER(Box)
_ids = _data, c_size_t

_declare("version", gives=_text)
_declare("last_error", gives=_text)
_declare("set_last_error", _text, gives=None)
_declare("ranks_of", _handle, gives=Ranks)
_declare("agree", Ranks, c_int)
_declare("reduce", Ranks, c_int, POINTER(c_uint64), c_size_t, c_int)

_declare("open_serial", _text, c_int, _text, _out)
_declare("open_with", POINTER(Transport), _text, c_int, _text, _out)
_declare("close", _handle)
_declare("refresh", _handle, POINTER(c_bool))
_declare("list_steps", _handle, POINTER(POINTER(Step)), _count)
_declare("find_step", _handle, c_int64, POINTER(Step))
_declare("get_current", _handle, POINTER(c_int64))
_declare("set_current", _handle, c_int64)
_declare("truncate", _handle, c_int64)
_declare("drop_steps", _handle, POINTER(c_int64), c_size_t)
_declare("pin", _handle, c_int64, c_bool)
_declare("mark_failed", _handle, c_int64)
_declare("compact", _handle, Meter)
_declare("drain", _handle)
_declare("repair", _handle, _data)
_declare("bypassed", _handle, POINTER(_text), gives=c_size_t)
_declare("verify_records", _handle, _data)
_declare("verify_step", _handle, c_int64, _data)

_declare("begin", _handle, c_int64, _text, c_uint, _out)
_declare("put_array", _handle, _text, c_int, _box, _data, c_uint)
_declare("put_rows", _handle, _text, c_int, c_uint64, c_uint64, *_ids, _data, c_uint)
_declare("put_ragged", _handle, _text, c_int, c_uint64, *_ids, _data, _data, c_uint)
_declare("put_file", _handle, _text, _data, c_uint64, c_uint)
_declare("put_path", _handle, _text, _text, c_uint)
_declare("put_attr", _handle, _text, _text, c_int, _data, c_size_t)
_declare("route_write", _handle, _text, c_uint, POINTER(_text))
_declare("fail_writer", _handle, c_int)
_declare("flush", _handle)
_declare("commit", _handle, c_bool)
_declare("commit_async", _handle, c_bool)
_declare("test", _handle, POINTER(c_bool))
_declare("wait", _handle)
_declare("due", _handle, POINTER(c_bool), POINTER(c_bool))

_declare("peek", _handle, c_int64, _out)
_declare("end_peek", _handle, gives=None)
_declare("reader_step", _handle, gives=POINTER(Step))
_declare("chunk_bytes", _handle, gives=c_uint64)
_declare("find_entry", _handle, _text, POINTER(Entry))
_declare("list", _handle, _text, POINTER(POINTER(Entry)), _count)
_declare("list_attrs", _handle, _text, POINTER(POINTER(Attr)), _count)
_declare("read_attr", _handle, _text, _text, c_int, _data, c_size_t, c_uint)
_declare("writer_blocks", _handle, _text, c_int, POINTER(_box), _count)
_declare("array_blocks", _handle, _text, _box, POINTER(_box), _count)
_declare("read_array", _handle, _text, c_int, _box, _data)
_declare("read_file", _handle, _text, c_uint64, c_uint64, _data)

_declare("restart", _handle, _out)
_declare("refused", _handle, POINTER(_text), gives=c_size_t)
_declare("select", _handle, c_int64, _out)
_declare("get_array", _handle, _text, c_int, _box, _data, c_uint)
_declare("get_rows", _handle, _text, c_int, c_uint64, *_ids, _data, c_uint)
_declare("get_ragged", _handle, _text, c_int, *_ids, _data, _data, c_uint64, c_uint)
_declare("assigned_files", _handle, POINTER(POINTER(Entry)), _count)
_declare("route_read", _handle, _text, POINTER(_text))
_declare("bcast_file", _handle, _text)
_declare("fail_reader", _handle, c_int)
_declare("fetch", _handle)
_declare("finish", _handle, c_bool)
