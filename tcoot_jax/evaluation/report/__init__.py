"""The outcome of an evaluation, and the files that present it."""

from tcoot_jax.evaluation.report.summary import LeftOutWarning, Report

__all__ = ["LeftOutWarning", "Report"]
