"""What the bot does about each event. A handler submits jobs, and turns their results into posts.

    a comment          commands -> command_jobs -> a job, and one reply that follows it
    a push             pull_requests -> a job for the head and the merge base -> a check, perhaps a comment
    watching, nightly  upstream -> monitor -> searches -> regressions -> a comment on the culprit, or an issue
    a regression       diagnosis -> the switch and a small script, in the same post
    a night's fuzzing  fuzzing -> findings, which join the cases -> searches, or an old fault with no post
    their failures     outages -> one issue for the project

A *monitor* follows one project's commits, wheels or nights, and a *monitor run* tests one revision of it.
A *trigger* records why a job was submitted. `hooks` routes events and job changes to the handlers.

Two rules make the handlers safe against crashes. They call git and GitHub outside any transaction, and store
what follows in one. And all that they store has a key, so storing it twice has no effect.
"""
