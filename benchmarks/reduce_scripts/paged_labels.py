"""Builds padded input ids and labels from pages of tokens, some of which are not in use."""

import random

import torch
import triton
import triton.language as tl

PAD, IGNORE = 0, -100
PAGE = 8
VOCABULARY = 50


@triton.jit
def collate_kernel(
    pool_ptr,
    table_ptr,
    used_ptr,
    ids_ptr,
    labels_ptr,
    pages,
    PAD: tl.constexpr,
    IGNORE: tl.constexpr,
    PAGE: tl.constexpr,
):
    sequence = tl.program_id(0)
    page = tl.program_id(1)
    lanes = tl.arange(0, PAGE)
    in_use = page < tl.load(used_ptr + sequence)
    physical = tl.load(table_ptr + sequence * pages + page)
    tokens = tl.load(pool_ptr + physical * PAGE + lanes, mask=in_use, other=PAD)
    destination = (sequence * pages + page) * PAGE + lanes
    tl.store(labels_ptr + destination, tl.where(in_use, tokens, IGNORE))
    tl.store(ids_ptr + destination, tokens)


@triton.jit
def count_kernel(labels_ptr, counts_ptr, IGNORE: tl.constexpr, WIDTH: tl.constexpr):
    row = tl.program_id(0)
    labels = tl.load(labels_ptr + row * WIDTH + tl.arange(0, WIDTH))
    tl.store(counts_ptr + row, tl.sum((labels != IGNORE).to(tl.int32), axis=0))


def allocate(lengths, pages):
    free = list(range(len(lengths) * pages))
    random.shuffle(free)
    table = torch.zeros(len(lengths), pages, dtype=torch.int32)
    for sequence, length in enumerate(lengths):
        for page in range(length):
            table[sequence, page] = free.pop()
    return table


def collate(pool, table, used):
    sequences, pages = table.shape
    ids = torch.empty(sequences, pages * PAGE, dtype=torch.int32)
    labels = torch.empty_like(ids)
    collate_kernel[(sequences, pages)](pool, table, used, ids, labels, pages, PAD, IGNORE, PAGE)
    return ids, labels


def count_labels(labels):
    counts = torch.zeros(len(labels), dtype=torch.int32)
    count_kernel[(len(labels),)](labels, counts, IGNORE, labels.shape[1])
    return counts


def main():
    random.seed(5)
    torch.manual_seed(5)
    lengths = [4, 2, 3]
    pool = torch.randint(1, VOCABULARY, (len(lengths) * 4, PAGE), dtype=torch.int32)
    table = allocate(lengths, pages=4)
    ids, labels = collate(pool, table, torch.tensor(lengths, dtype=torch.int32))

    counts = count_labels(labels)
    assert counts.tolist() == [length * PAGE for length in lengths]
    assert ids.min() >= 0, f"token {int(ids.min())} is not in the vocabulary"

    embedding = torch.nn.Embedding(VOCABULARY, 16, padding_idx=PAD)
    head = torch.nn.Linear(16, VOCABULARY)
    logits = head(embedding(ids))
    loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten().long())
    print(f"loss {loss.item():.3f} over {int(counts.sum())} tokens")


main()
