"""One layer of message passing on a small graph, with sum, mean and max aggregation."""

import torch
import triton
import triton.language as tl


@triton.jit
def scatter_kernel(messages_ptr, target_ptr, out_ptr, features, MODE: tl.constexpr, BLOCK: tl.constexpr):
    edge = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    mask = columns < features
    node = tl.load(target_ptr + edge)
    message = tl.load(messages_ptr + edge * features + columns, mask=mask, other=0.0)
    if MODE == "max":
        tl.atomic_max(out_ptr + node * features + columns, message, mask=mask)
    else:
        tl.atomic_add(out_ptr + node * features + columns, message, mask=mask)


def degrees(target, nodes):
    return torch.bincount(target, minlength=nodes).clamp(min=1)


def scatter(messages, target, nodes, mode):
    edges, features = messages.shape
    start = float("-inf") if mode == "max" else 0.0
    out = torch.full((nodes, features), start)
    block = triton.next_power_of_2(features)
    scatter_kernel[(edges,)](messages, target, out, features, MODE=mode, BLOCK=block)
    if mode == "mean":
        out = out / degrees(target, nodes)[:, None]
    return out


def scatter_reference(messages, target, nodes, mode):
    index = target[:, None].expand_as(messages)
    out = torch.zeros(nodes, messages.shape[1])
    name = "amax" if mode == "max" else mode
    return out.scatter_reduce(0, index, messages, name, include_self=False)


def ring_with_chords(nodes):
    source = list(range(nodes))
    target = [(node + 1) % nodes for node in source]
    for node in range(0, nodes, 3):
        source.append(node)
        target.append((node + nodes // 2) % nodes)
    return torch.tensor(source), torch.tensor(target)


class EdgeNetwork(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.mix = torch.nn.Linear(2 * features, features)

    def forward(self, x, source, target):
        pairs = torch.cat([x[source], x[target] - x[source]], dim=1)
        return -torch.relu(self.mix(pairs))  # costs, so never positive


def run(nodes=10, features=6):
    torch.manual_seed(11)
    source, target = ring_with_chords(nodes)
    x = torch.randn(nodes, features)
    network = EdgeNetwork(features)
    with torch.no_grad():
        messages = network(x, source, target)
    print(f"{nodes} nodes, {len(source)} edges, {int((messages == 0).sum())} free messages")
    results = {}
    for mode in ("sum", "mean", "max"):
        got = scatter(messages, target, nodes, mode)
        want = scatter_reference(messages, target, nodes, mode)
        torch.testing.assert_close(got, want)
        results[mode] = got
        print(mode, "agrees")
    return torch.cat(list(results.values()), dim=1)


if __name__ == "__main__":
    print(run().shape)
