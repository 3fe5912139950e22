"""Variants of a training portrait, which stand for other faces, expressions, lights, cameras and rooms."""
