"""The bot with no server: one GitHub Actions job handles one event, with the same handlers, and ends.

`workflow` is the job as GitHub describes it: the event, the summary and the log. `adapting` fits the settings
to that job. `threads` answers a comment or a push to a pull request, and `nights` does a nightly run.
Both make the step's summary from what they `posted`.

Only a nightly run keeps state. A comment or a pull request gets a database that is thrown away, so nothing
that they run can reach a baseline or a regression.
"""
