"""Search spaces. Each proposes suspects and says how to run a commit; none names a culprit."""
