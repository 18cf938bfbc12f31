"""What decides a sweep's results, in digests that tell whether stored ones still hold."""

from sparring.config.setting_tables import flattened
from sparring.llm.checkpoints.checkpoint import Checkpoint
from sparring.llm.digests import digest
from sparring.sweep.models import Model
from sparring.sweep.output import Conditions, IndexEntry, OutputFolder
from sparring.sweep.plan import Plan
from sparring.sweep.sample_format import Fingerprint

TOOL_SETTINGS = {"parser", "calls_per_turn", "allow_bash", "bash_filter"}


def conditions(plan: Plan) -> Conditions:
    """What decides an episode, besides the checkpoint and the task."""
    chosen = plan.settings.model_dump(
        include={"sampling": True, "budgets": True, "agent": TOOL_SETTINGS}
    )
    found = flattened(chosen) | {
        "the tool schemas": digest(plan.source.tool_terms()),
        "the prompts": digest(plan.source.prompt_terms(hosted=False)),
    }
    if plan.games:
        found["the games"] = plan.games.digest
    return found


def changes_since(plan: Plan, entry: IndexEntry) -> str:
    """From the conditions that the output's index has for a checkpoint."""
    had = entry.get("conditions", {})
    changed = {key: now for key, now in conditions(plan).items() if had.get(key, now) != now}
    return ", ".join(f"{key} was {had[key]} and is {now}" for key, now in changed.items())


def agreement(plan: Plan) -> dict[str, str]:
    """Digests of what the nodes of one sweep must have in common."""
    settings = plan.settings
    return {
        "settings": digest([conditions(plan), settings.samples, settings.watch, settings.pick]),
        "tasks": digest([[task.id, task.digest] for task in plan.tasks]),
        "checkpoints": digest([model.name for model in plan.models.ready]),
        "INFER_NNODES": str(settings.vllm.nodes),
    }


def fingerprint(plan: Plan, model: Model, output: OutputFolder) -> Fingerprint:
    """All but the task's part."""
    settings = plan.settings
    tool_settings = settings.agent.model_dump(include=TOOL_SETTINGS)
    if isinstance(model, Checkpoint):
        weights, tokenizer = model.weights_digest(output.digests), model.tokenizer_digest
        sampling: object = {k: float(v) for k, v in settings.sampling.model_dump().items()}
    else:
        weights, tokenizer = digest(["chat", model.chat.id]), "the server's"
        sampling = sorted(model.chat.fields.items())
    return {
        "weights": weights,
        "tokenizer": tokenizer,
        "tools": digest([*plan.source.tool_terms(), tool_settings]),
        "prompts": digest(plan.source.prompt_terms(hosted=not isinstance(model, Checkpoint))),
        "sampling": digest(sampling),
        "budgets": digest(settings.budgets.model_dump()),
    }


def index_entry(plan: Plan, model: Model, output: OutputFolder) -> IndexEntry:
    """What the index holds once its turn has come."""
    shared = fingerprint(plan, model, output)
    entry = IndexEntry(fingerprint=shared, conditions=conditions(plan))
    entry["token_exact"] = isinstance(model, Checkpoint)
    if plan.games:
        parts = [shared[part] for part in ("weights", "tokenizer", "sampling")]
        entry["games"] = digest([parts, plan.games.digest])
    return entry


def unmerged_entry() -> IndexEntry:
    """Of a step whose new weights are not known yet. No stored sample or game matches it."""
    return IndexEntry(fingerprint={"weights": "unmerged"}, games="unmerged")
