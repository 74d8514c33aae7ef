"""Routes tokens to experts, gives each a slot in its expert's buffer, and gathers them."""

from dataclasses import dataclass

import torch
import triton
import triton.language as tl


@dataclass
class Config:
    tokens: int = 24
    hidden: int = 16
    experts: int = 4
    capacity: int = 24
    temperature: float = 0.7


@triton.jit
def softmax_kernel(logits_ptr, out_ptr, temperature, EXPERTS: tl.constexpr):
    offsets = tl.program_id(0) * EXPERTS + tl.arange(0, EXPERTS)
    logits = tl.load(logits_ptr + offsets) / temperature
    weights = tl.exp(logits - tl.max(logits, axis=0))
    tl.store(out_ptr + offsets, weights / tl.sum(weights, axis=0))


@triton.jit
def slot_kernel(choice_ptr, slot_ptr, load_ptr, tokens, capacity, BLOCK: tl.constexpr):
    expert = tl.program_id(0)
    offsets = tl.arange(0, BLOCK)
    valid = offsets < tokens
    choice = tl.load(choice_ptr + offsets, mask=valid, other=-1)
    mine = choice == expert
    rank = tl.cumsum(mine, axis=0).to(tl.int32)
    slot = tl.where(rank <= capacity, rank - 1, -1)
    tl.store(slot_ptr + offsets, slot, mask=mine)
    tl.store(load_ptr + expert, tl.sum(mine.to(tl.int32), axis=0))


class Router(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.norm = torch.nn.LayerNorm(config.hidden)
        self.gate = torch.nn.Linear(config.hidden, config.experts, bias=False)

    def forward(self, hidden):
        logits = self.gate(self.norm(hidden)).contiguous()
        weights = torch.empty_like(logits)
        softmax_kernel[(len(logits),)](logits, weights, self.config.temperature, EXPERTS=self.config.experts)
        return weights.argmax(dim=1).to(torch.int32), weights


def assign_slots(choice, config):
    slots = torch.full_like(choice, -1)
    loads = torch.zeros(config.experts, dtype=torch.int32)
    block = triton.next_power_of_2(config.tokens)
    slot_kernel[(config.experts,)](choice, slots, loads, config.tokens, config.capacity, BLOCK=block)
    return slots, loads


def reference_slots(choice):
    seen = {}
    slots = []
    for expert in choice.tolist():
        slots.append(seen.get(expert, 0))
        seen[expert] = slots[-1] + 1
    return slots


def balance_loss(weights, loads):
    share = loads.float() / loads.sum()
    return (share * weights.mean(dim=0)).sum() * len(loads)


torch.manual_seed(1)
config = Config()
router = Router(config).eval()
hidden = torch.randn(config.tokens, config.hidden)
with torch.no_grad():
    choice, weights = router(hidden)
assert torch.allclose(weights.sum(dim=1), torch.ones(config.tokens))

slots, loads = assign_slots(choice, config)
print("tokens per expert", loads.tolist())
print("balance loss", float(balance_loss(weights, loads)))
assert int(loads.sum()) == config.tokens
assert slots.tolist() == reference_slots(choice), "two tokens share a slot"

buffers = torch.zeros(config.experts, config.capacity, config.hidden)
buffers[choice.long(), slots.long()] = hidden
print("dispatched", buffers.abs().sum().item())
