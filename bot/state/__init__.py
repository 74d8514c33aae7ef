"""What the handlers store between events: triggers, monitor runs, baselines and regressions."""
