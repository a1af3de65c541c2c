"""What a build says about how a plain call will choose among a kernel's configs."""

from ..model import estimate
from ..model.manifest import Case, Instance, KernelManifest
from ..spec.declaration import Declaration


def selection_notices(declaration: Declaration, kernel: KernelManifest) -> list[str]:
    open_cases = [(build, case) for build in kernel.builds for case in build.cases if _is_left_open(case)]
    if not open_cases or not kernel.interface.interchangeable or estimate.is_used_by(kernel):
        return []
    if declaration.select == "estimate":
        return ["the estimate cannot read this Triton's code for it, so an untuned call runs the first config."]
    notices = []
    if not declaration.select:
        notices.append("an untuned call runs the first config. Add SELECT estimate to pick by shape, or SELECT first.")
    for build, case in open_cases:
        first = case.instances[0]
        others = (each for each in case.instances if each.algo != first.algo and not _spills(each))
        if _spills(first) and (other := next(others, None)):
            notices.append(
                f"on {build.arch.label} the first config (algo {first.algo}) spills {_spills(first)} bytes a thread, "
                f"and algo {other.algo} spills none. Use SELECT estimate, or tune it."
            )
            break
    return notices


def _is_left_open(case: Case) -> bool:
    """Whether two configs can run the same call, and no profile says which should."""
    return not case.winners and len({each.algo for each in case.instances}) > 1


def _spills(instance: Instance) -> int:
    return instance.variants[0].binary.spill_bytes
