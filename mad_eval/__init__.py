"""Multi-agent debate for lm-evaluation-harness.

Every Python process imports this file through `mad_eval.start`, so it imports nothing.
"""
