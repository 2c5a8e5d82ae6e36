"""The tracking store, experiment and log level of a run, and the removal of credentials from URIs."""

import os
import re
import sys
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

from autofs.errors import InputError

LOG_LEVELS = ("trials", "front", "none")
MAX_NAME_LENGTH = 250
_LOCAL_URI = re.compile(r"sqlite:///|file:|\.{0,2}/(?!/)|[A-Za-z]:\\")
_SCHEME = r"\s*(?P<scheme>[A-Za-z][\w+.-]*://)?"
# Users rarely percent-encode, so a password may contain "?" and a query "@". A well-formed host decides between them.
_WELL_FORMED_URI = re.compile(
    _SCHEME + r"(?:(?P<userinfo>[^?]*)@)?(?P<address>[\w.-]+(?::\d+)?(?:/[^?@]*)?)\?(?P<query>\w+=.*)", re.DOTALL
)
_ANY_URI = re.compile(_SCHEME + r"(?:(?P<userinfo>.*)@)?(?P<address>[^?]*)\??(?P<query>.*)", re.DOTALL)


def remove_credentials(uri: str) -> str:
    """Return `uri` without its user, password and query. The scheme may be missing; local paths are unchanged."""
    parts = _split_uri(uri)
    return parts["scheme"] + parts["address"]


def _split_uri(uri: str) -> dict[str, str]:
    """Return the scheme, userinfo, address and query. `urlsplit` misplaces a password if the scheme is missing."""
    if _LOCAL_URI.match(uri):
        return {"scheme": "", "userinfo": "", "address": uri, "query": ""}
    match = _WELL_FORMED_URI.fullmatch(uri) or _ANY_URI.fullmatch(uri)
    assert match is not None
    return match.groupdict(default="")


@dataclass(frozen=True)
class TrackingConfig:
    """A field that is None comes from MLflow's environment variables, or else from autofs's default."""

    tracking_uri: str | None = field(default=None, repr=False)
    experiment: str | None = None
    run_name: str | None = None
    log: str = "trials"
    experiment_id: str | None = None
    parent_run_id: str | None = None

    def __post_init__(self) -> None:
        if self.log not in LOG_LEVELS:
            raise InputError(f"--log is trials, front or none, not {self.log!r}.")
        for option, name in (("--experiment", self.experiment), ("--run-name", self.run_name)):
            if name is not None and not 0 < len(name.strip()) <= len(name) <= MAX_NAME_LENGTH:
                raise InputError(f"{option} needs a name of 1 to {MAX_NAME_LENGTH} characters.")

    @classmethod
    def from_active_mlflow(
        cls,
        tracking_uri: str | None = None,
        experiment: str | None = None,
        run_name: str | None = None,
        log: str = "trials",
    ) -> "TrackingConfig":
        """Use the store, experiment and active run of the caller's MLflow, if the caller has imported it."""
        explicit = cls(tracking_uri, experiment, run_name, log)
        mlflow = sys.modules.get("mlflow")
        if mlflow is None or log == "none":
            return explicit
        active_run = mlflow.active_run()
        # `set_experiment` leaves its choice here, and MLflow has no public way to read it that creates nothing.
        experiment_id = active_run.info.experiment_id if active_run else os.environ.get("MLFLOW_EXPERIMENT_ID")
        if not (experiment_id or mlflow.is_tracking_uri_set()) or tracking_uri not in (None, mlflow.get_tracking_uri()):
            return explicit
        return replace(
            explicit,
            tracking_uri=mlflow.get_tracking_uri(),
            experiment_id=None if experiment else experiment_id,
            parent_run_id=active_run.info.run_id if active_run else None,
        )

    def with_environment(self) -> "TrackingConfig":
        environment_uri = os.environ.get("MLFLOW_TRACKING_URI") or None
        resolved = replace(self, tracking_uri=self.tracking_uri or environment_uri)
        if self.experiment or self.experiment_id:
            return resolved
        # An experiment id is valid in one store only.
        experiment_id = os.environ.get("MLFLOW_EXPERIMENT_ID")
        if experiment_id and resolved.tracking_uri == environment_uri:
            return replace(resolved, experiment_id=experiment_id)
        return replace(resolved, experiment=os.environ.get("MLFLOW_EXPERIMENT_NAME") or None)

    @property
    def public_uri(self) -> str | None:
        """The tracking URI without credentials."""
        return self.tracking_uri and remove_credentials(self.tracking_uri)

    def redact(self, text: str) -> str:
        """Return `text` without the tracking URI's credentials, whether verbatim, percent-decoded or escaped."""
        parts = _split_uri(self.tracking_uri or "")
        userinfo = parts["userinfo"]
        password = userinfo.partition(":")[2]
        # URL parsers quote the part of a password that precedes or follows an unescaped delimiter.
        fragments = re.findall(r"[^/?#@:]{3,}", password)
        for secret in filter(None, [userinfo and f"{userinfo}@", password, parts["query"], *fragments]):
            for spelling in (secret, unquote(secret), quote(secret), repr(secret)[1:-1]):
                text = text.replace(spelling, "")
        return text
