"""CUDA tensors that live on the CPU.

A storage that the program made on the host is marked so. Once the program has used CUDA, every other tensor
counts as being there, gradients and compiled results included. Moving between the two copies, as it would.
"""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device

from ..patching import wrap
from . import Observer
from .caller import has_gpu, is_the_program, is_torch, show_the_program
from .queries import DEVICE

Tensor = torch.Tensor
ON_CUDA = {Tensor.device.__get__: DEVICE, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
ON_CUDA[Tensor.get_device] = 0
HOST_MARK = "_oddlane_on_host"


class CudaOnCpu(TorchFunctionMode):
    observer = Observer()
    used = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call, args, kwargs, destination = _on_cpu(func, args, kwargs or {})
        if torch.compiler.is_compiling():  # Dynamo traces this method, and can't follow storages.
            return call(*args, **kwargs)
        if func in ON_CUDA:
            return ON_CUDA[func] if any_on_cuda(args) and is_the_program() else call(*args)
        result = call(*args, **kwargs)
        if not isinstance(result, Tensor | tuple | list):
            return result
        inputs = list(_tensors((*args, *kwargs.values())))
        if destination == "cuda":
            self.use()
            return result.clone() if isinstance(result, Tensor) and _on_host(result) else result
        # torch's own code passes on the true device of a tensor, which is no wish to leave CUDA.
        if destination == "cpu" and (is_the_program() or (func is Tensor.cpu and is_torch())):
            if (
                isinstance(result, Tensor)
                and any(result is each for each in inputs)
                and any_on_cuda([result])
            ):
                result = result.clone()
        elif not (all(map(_on_host, inputs)) if inputs else destination is None):
            return result
        return _marked(result)

    def use(self) -> None:
        if not self.used:
            self.used = True
            self.observer.emulated("cuda")


def _on_cpu(func: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any, dict[str, Any], str | None]:
    """The same call for the CPU, and the type of the device that it named."""
    if func is Tensor.cuda:
        return Tensor.to, (args[0], "cpu"), {}, "cuda"
    if func is Tensor.cpu or func is Tensor.pin_memory:
        return Tensor.cpu, args[:1], {}, "cpu"
    if func is Tensor.record_stream:
        return Tensor.dim, args[:1], {}, None
    if kwargs.get("pin_memory"):
        kwargs = {**kwargs, "pin_memory": False}
    if func is Tensor.to and len(args) > 1 and (kind := _device_type(args[1])):
        return func, (args[0], "cpu", *args[2:]) if kind == "cuda" else args, kwargs, kind
    kind = _device_type(kwargs.get("device"))
    if kind is None and _device.CURRENT_DEVICE is not None and func in _device._device_constructors():
        kind = _device.CURRENT_DEVICE.type  # `set_default_device` puts its own mode beneath this one.
    if kind == "cuda" and func is not torch._C._nn._parse_to:
        kwargs = {**kwargs, "device": "cpu"}
    return func, args, kwargs, kind


def _device_type(device: object) -> str | None:
    if isinstance(device, torch.device):
        return str(device.type)
    if isinstance(device, str):
        return device.partition(":")[0]
    return "cuda" if type(device) is int else None


def _tensors(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, tuple | list) and value and isinstance(value[0], Tensor):
            yield from _tensors(value)


def _storage(tensor: Any) -> Any:
    """None for a tensor that has no plain memory, such as a fake, sparse or batched one."""
    with torch._C.DisableTorchFunction():
        plain = type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__ and tensor.is_cpu
        try:
            return tensor.untyped_storage() if plain else None
        except RuntimeError:
            return None


def _on_host(tensor: Any) -> bool:
    return hasattr(_storage(tensor), HOST_MARK)


def _marked(result: Any) -> Any:
    for storage in map(_storage, _tensors([result])):
        if storage is not None:
            setattr(storage, HOST_MARK, True)
    return result


MODE = CudaOnCpu()


def any_on_cuda(values: Any) -> bool:
    return MODE.used and any(_storage(each) is not None and not _on_host(each) for each in _tensors(values))


def emulating(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls the program back. A mode belongs to one thread, and is off inside the calls that it passes on."""
    if MODE in torch.overrides._get_current_function_mode_stack():
        return function(*args, **kwargs)
    with MODE:
        return function(*args, **kwargs)


def install(observer: Observer) -> None:
    if has_gpu():
        return
    MODE.observer = observer
    MODE.__enter__()
    from_numpy = vars(torch)["from_numpy"]  # No mode sees it.
    show_the_program(torch, {"from_numpy": lambda array: _marked(from_numpy(array))})
    wrap(torch.autocast, "__init__", _autocast)
    wrap(threading.Thread, "_bootstrap_inner", emulating)
    wrap(torch.autograd, "_engine_run_backward", emulating, optional=True)


def _autocast(
    construct: Any, scope: Any, device_type: str, dtype: Any = None, *rest: Any, **more: Any
) -> None:
    if device_type == "cuda":
        device_type, dtype = "cpu", dtype or torch.float16
    construct(scope, device_type, dtype, *rest, **more)
