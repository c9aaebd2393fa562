"""A hook for Hatchling that fills in the package's dependencies, from the two lists in pyproject.toml.

The libraries for pictures have no ready-made build for musl Linux or for free-threaded Python. No marker can
name those platforms, so an install from source asks the Python that it is for.
"""

import sysconfig

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags

NOT_WINDOWS_ON_ARM = "sys_platform != 'win32' or platform_machine != 'ARM64'"


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, object]) -> None:
        is_musl = any(platform.startswith("musllinux") for platform in tags.platform_tags())
        is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
        pictures = [] if is_musl or is_free_threaded else self.config["pictures"]
        marked = [f"{requirement}; {NOT_WINDOWS_ON_ARM}" for requirement in pictures]
        metadata["dependencies"] = [*self.config["always"], *marked]
