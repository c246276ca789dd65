"""What has changed in recipes since version 0.2, so that a run which began then goes on as it began."""

from typing import Any

RECORD_VERSION = 2  # of a run's `_recipe.json`. Those of versions 0.1 and 0.2 state none.

# By method, the value that a recipe had for each option that it left out, where today's default is another.
FORMER_DEFAULTS: dict[str, dict[str, Any]] = {"atf": {"head_type": "flow", "hold_out": 0}}
FORMER_SUPERVISED_DEFAULTS = {"shuffle_length_groups": False}  # of every method but `atf_grpo`
# Each option that is gone, with the defaults that it implied.
REMOVED: dict[str, dict[str, Any]] = {"cpu_kernel": {"bf16": False}}


def migrated(method: str, options: dict[str, Any], former_record: dict[str, Any] | None) -> dict[str, Any]:
    """`former_record` is that of an earlier version's run in the recipe's folder, if there is one."""
    if former_record is None:
        return dict(options)
    defaults = ({} if method == "atf_grpo" else FORMER_SUPERVISED_DEFAULTS) | FORMER_DEFAULTS.get(method, {})
    for name in filter(former_record.get, REMOVED):
        defaults |= REMOVED[name]
    return defaults | {name: value for name, value in options.items() if name not in REMOVED}
