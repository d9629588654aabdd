"""The deployments: a form for the audit, each stage and a validation, and one for each study file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..flows.naming import in_own_folder, resolved, study_name
from ..flows.options.validation import Settings, Validation
from ..flows.study_file import load_settings
from ..kernels.errors import InputError
from ..tasks.home import folder, secret
from ..tasks.outputs.folder import folder_name
from . import schedules
from .form import to_form
from .schedules import OWNER_TAG

# By flow.
FORMS = {
    "audit": "Audit a table",
    "seeds": "Compare seeds",
    "bins": "Find bins",
    "interactions": "Test interactions",
    "modifiers": "Test modifiers",
    "representations": "Test representations",
    "attribution": "Split the attribution",
    "regions": "Find regions",
    "mixture": "Fit the mixture",
    "recommend": "Recommend terms",
    "models": "Build models",
    "validate": "Validate a model",
}
_FIRST_FORMS = "holdsup"  # Version 0.1's name for them all. A server that has these keeps them.
_BLANK = {"data": "", "name": ""}  # The form opens the box of a field that has a value.
STUDY_TAG = "holdsup-study"
_FORM_TAG = "holdsup-form"


def load_studies(paths: Sequence[Path]) -> dict[str, Settings]:
    """By deployment name. A folder stands for its YAML files. Each study gets its own output folder."""
    files = [file for path in paths for file in (sorted(path.glob("*.y*ml")) if path.is_dir() else [path])]
    folder("prefect")  # Prefect warns on import if it has no home.
    studies: dict[str, Settings] = {}
    for file in files:
        study = load_settings(file)
        if not (study.data or study.query):
            raise InputError(f"The study {file} names no table. Set `data` or `query` in it.")
        schedules.from_file(study, file)
        if isinstance(study, Validation) and not study.name:
            study = study.model_copy(update={"name": file.stem})
        name = folder_name(study_name(study))
        if "out" not in study.model_fields_set:
            study = in_own_folder(study)
        study = resolved(study)
        if name in studies or name in (_FIRST_FORMS, *FORMS.values()):
            raise InputError(f"The name {name!r} of the study {file} is taken. Give it a `name` of its own.")
        if any(other.out == study.out for other in studies.values()):
            raise InputError(f"The study {file} would overwrite another's outputs. Give it its own `out`.")
        studies[name] = study
    return studies


def deployments(studies: dict[str, Settings], pool: str | None, **options: Any) -> list[Any]:
    """The deployments to register. Those of this owner whose files are no longer given are paused.

    The owner is the work pool, or else this home. A name that another owner has gets a suffix.
    """
    from prefect import get_client
    from prefect.types.entrypoint import EntrypointType

    from .flows import flows_in

    flows, owner = flows_in(os.getcwd()), _owner(pool)
    options |= {"entrypoint_type": EntrypointType.MODULE_PATH, "work_pool_name": pool}
    with get_client(sync_client=True) as client:
        everyones = _registered(client)
        own = {(_flow_of(known), known.name): known for known in everyones if _is_own(known, pool)}
        taken = {known.name for known in everyones if not _is_own(known, pool)}
        forms = [*FORMS.items(), *(key for key in own if key[1] == _FIRST_FORMS)]
        wanted: list[tuple[str, str, Settings | None]] = [(flow, name, None) for flow, name in forms]
        wanted += [("validate" if isinstance(s, Validation) else "audit", n, s) for n, s in studies.items()]
        found = []
        for flow, name, study in wanted:
            name = f"{name} ({owner})" if name in taken and (flow, name) not in own else name
            timing = study and schedules.from_file(study, name)
            found.append(
                flows[flow].to_deployment(
                    name,
                    parameters={"study": to_form(study) if study else _BLANK},
                    tags=[STUDY_TAG if study else _FORM_TAG, own_tag(pool)],
                    **schedules.carried_over(client, own.pop((flow, name), None), timing) | options,
                )
            )
        for left in own.values():
            # Without a tag it may be anyone's, or one that a user has made of these flows.
            if own_tag(pool) in left.tags or (pool and STUDY_TAG in left.tags):
                schedules.pause(client, left)
    return found


def own_deployments(client: Any) -> list[Any]:
    """Those that this home serves, or has served."""
    return [known for known in _registered(client) if own_tag() in known.tags]


def own_tag(pool: str | None = None) -> str:
    return f"{OWNER_TAG}{_owner(pool)}"


def _owner(pool: str | None) -> str:
    return pool or secret("owner")[:8]


def _registered(client: Any) -> list[Any]:
    from prefect.client.schemas.sorting import DeploymentSort

    found = []
    while page := client.read_deployments(offset=len(found), sort=DeploymentSort.CREATED_DESC):
        found += page
    return [known for known in found if (known.entrypoint or "").startswith(f"{__package__}.flows.")]


def _flow_of(known: Any) -> str:
    return known.entrypoint.rpartition(".")[2]


def _is_own(known: Any, pool: str | None) -> bool:
    """One with no owner's tag is from before there were any, or from `prefect.yaml`."""
    owners = [tag for tag in known.tags if tag.startswith(OWNER_TAG)]
    return own_tag(pool) in owners if owners else known.work_pool_name == pool
