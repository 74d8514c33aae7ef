"""`oddlane reduce`: shrinks a script while it fails in the same way.

reducer     finds how the subject fails and where it passes, and keeps the best so far
shrinking   the search: edits are tried in chains, and idle cores run what may come next
judge       whether a candidate still shows the fault; `running` makes its runs
pytest_file the first failing test of a pytest file, as a script
merging     copies the modules beside a script into it
capturing   one launch or one compiled graph of a large program, as a script
syntax      the script as an immutable tree, and as text
slicing     the statements that the failure cannot depend on, with `names`
rewrites    edits that keep the script's meaning, with `inlining`
guesses     edits that change it, and so need somewhere that the script must still pass
tracing     what one run of the script did, which guides the guesses
"""
