"""What the bot does about each thing that happens. A flow submits jobs, and says how its posts should read.

    a comment        -> commands -> tasks -> a job, and one reply that follows it
    a push           -> pull_requests -> a job for the head and the merge base -> a check, perhaps a comment
    watching, nightly -> starting -> rounds -> searches -> findings -> a comment on the culprit, or an issue
    whatever stops those -> outages -> one issue for the project

A *track* is one project as watching or the nightly run follows it, and a *round* is one revision on a track.
An *errand* records why a job was submitted, so that its news reaches the right flow. `hooks` is the table of
all this, and the only thing that the queue is given. Nothing here needs HTTP: `hooks.take` is handed an
event's name and payload, by the webhook or by anything else.

Two rules keep it right through crashes. git and GitHub are asked outside any transaction, and what follows
from their answers is stored in one. And whatever is stored has a key, so doing it twice does it once.
"""
