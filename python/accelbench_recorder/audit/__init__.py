"""Holds each PyTorch operator against float64, worked out on the host from that operator's own inputs."""

from .mode import OperatorAudit

__all__ = ["OperatorAudit"]
