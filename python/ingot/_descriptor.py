"""The structs of ingot/model.h, for ctypes. A member that this package has no use for is a plain pointer."""

import ctypes as c
from ctypes import CFUNCTYPE as function
from ctypes import POINTER as pointer
from typing import Any

import numpy as np

from ._dtypes import NUMPY_DTYPES
from ._errors import Error

VERSION = 1
ALIGNMENT = 64
MAX_RANK = 8
LEARNED, IN_INFER, MARKS_ROWS = 1, 2, 8
SERVES_INFER, SERVES_FORWARD_BACKWARD = 1, 4

address = c.c_void_p


def _members(type: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, type) for name in names.split()]


class Status(c.Structure):
    _fields_ = [("code", c.c_int32), ("message", c.c_char_p)]

    def require(self) -> None:
        if self.code != 0:
            raise Error(self.message.decode(errors="replace"))


class WorkspaceOptions(c.Structure):
    _fields_ = [("threads", c.c_int32), ("pool", address * 2), ("serves", c.c_int32), ("flushes", c.c_bool)]


class ParameterSetting(c.Structure):
    _fields_ = [
        ("pattern", c.c_char_p),
        *_members(pointer(c.c_double), "learning_rate_scale weight_decay min max"),
        *_members(pointer(c.c_bool), "frozen sparse"),
    ]


class OptimiserOptions(c.Structure):
    _fields_ = [
        ("method", c.c_int32),
        *_members(c.c_double, "learning_rate weight_decay momentum beta1 beta2 epsilon lookahead_rate"),
        ("lookahead_period", c.c_int32),
        *_members(c.c_bool, "nesterov decoupled_weight_decay"),
        ("max_grad_norm", c.c_double),
        ("threads", c.c_int32),
        ("pool", address * 2),
        ("name", c.c_char_p),
        ("settings", pointer(ParameterSetting)),
        ("setting_count", c.c_size_t),
    ]


class Counter(c.Structure):
    _fields_ = [("name", c.c_char_p), ("value", pointer(c.c_int64))]


class Progress(c.Structure):
    _fields_ = [
        ("optimisers", pointer(address)),
        ("optimiser_count", c.c_size_t),
        ("counters", pointer(Counter)),
        ("counter_count", c.c_size_t),
    ]


class Dim(c.Structure):
    _fields_ = [("name", c.c_char_p), *_members(c.c_ssize_t, "min max offset_in_state")]


class _Named(c.Structure):
    _fields_ = [("name_start", address), ("name_length", c.c_size_t)]

    @property
    def name(self) -> str:
        return c.string_at(self.name_start, self.name_length).decode()


class Tensor(_Named):
    _fields_ = [
        *_members(c.c_int32, "dtype_number rank"),
        ("largest_shape", c.c_ssize_t * MAX_RANK),
        ("dim_of_axis", c.c_int8 * MAX_RANK),
        ("shape_at", function(None, pointer(c.c_ssize_t), pointer(c.c_ssize_t))),
        ("flags", c.c_uint32),
        ("offset", c.c_size_t),
    ]

    @property
    def dtype(self) -> np.dtype[Any]:
        return list(NUMPY_DTYPES.values())[self.dtype_number]


class Tensors(c.Structure):
    _fields_ = [("items", pointer(Tensor)), ("count", c.c_size_t)]

    def all(self) -> list[Tensor]:
        return [self.items[i] for i in range(self.count)]


class Entry(_Named):
    _fields_ = [
        *_members(Tensors, "inputs outputs input_grads"),
        ("accumulators", address),
        ("accumulator_count", c.c_size_t),
        ("trained", address),
        ("trained_count", c.c_size_t),
        ("streamed_dim", c.c_ssize_t),
        ("workspace_bytes", function(c.c_size_t, pointer(WorkspaceOptions), address)),
        ("make_workspace", function(address, address, c.c_size_t, pointer(WorkspaceOptions), address)),
        *_members(function(Status, address), "zero_grads zero_touched_grads"),
        *_members(address, "infer infer_from_accumulators forward backward forward_backward"),
    ]


class Files(c.Structure):
    _fields_ = [
        *_members(function(Status, c.c_char_p, address, address), "load_weights save_weights"),
        *_members(address, "load_prepared unload"),
    ]


class Training(c.Structure):
    _fields_ = [
        ("optimiser_defaults", function(OptimiserOptions, c.c_int32)),
        ("make_optimiser", function(Status, *[address] * 4, pointer(OptimiserOptions), pointer(address))),
        ("free_optimiser", function(None, address)),
        ("step", function(Status, address)),
        ("steps_taken", function(c.c_int64, address)),
        ("grad_norm", function(c.c_double, address)),
        ("set_learning_rate", function(Status, address, c.c_double)),
        *_members(function(Status, c.c_char_p, address, address, pointer(Progress)), "save_checkpoint load_checkpoint"),
    ]


class Model(c.Structure):
    _fields_ = [
        ("version", c.c_int32),
        ("name", c.c_char_p),
        ("dims", pointer(Dim)),
        ("dim_count", c.c_size_t),
        *_members(Tensors, "params grads state"),
        *_members(c.c_size_t, "params_bytes grads_bytes state_bytes prepared_bytes"),
        ("entries", pointer(Entry)),
        ("entry_count", c.c_size_t),
        ("init_params", function(Status, address, c.c_uint64)),
        ("reset_state", function(Status, address)),
        ("prepare", function(Status, address, address)),
        *_members(address, "embedded_params embedded_prepared prepare_embedded load_embedded_state"),
        ("files", pointer(Files)),
        ("training", pointer(Training)),
    ]


def load(path: str) -> Model:
    get_model = c.CDLL(path).ingot_get_model
    get_model.restype = pointer(Model)
    model: Model = get_model().contents
    if model.version != VERSION:
        raise Error(f"{path} is for another version of this package; install Ingot again")
    return model
