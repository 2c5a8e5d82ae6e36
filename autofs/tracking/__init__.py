"""Log a run's journal to MLflow. Importing this package does not import MLflow; the logging process does."""

from autofs.storage.mlflow_state import read_mlflow_run_id
from autofs.tracking.config import TrackingConfig
from autofs.tracking.tracker import Tracker, log_comparison

__all__ = ["Tracker", "TrackingConfig", "log_comparison", "read_mlflow_run_id"]
