"""Pretrained text encoders for `--teacher`. Their libraries are optional, and are imported on first use."""
