"""Talks to GitHub. Nothing here knows what a bisection is.

In: a delivery (`events`), or the poll that finds those that never came (`polling`), puts an event in the
`inbox`, once however often it arrives. A periodic task passes each to its handler.

Out: a handler stores a comment, issue or check (`posts`) under a key, in the same transaction as the rest of
its work (`outbox`). A periodic task sends it. That looks for its own earlier post before it creates
one, so a crash or a 502 never doubles anything, and ten quick changes cost one edit.

`client` is the only place with credentials, and turns every failure into "try later" or "refused".
"""
