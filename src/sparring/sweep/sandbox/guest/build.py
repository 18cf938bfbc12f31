"""build.py BUILDER TASK_FOLDER: fills the working folder."""

import runpy
import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    builder, skills, workspace = Path(sys.argv[1]), Path(sys.argv[2], "_skills_bundle"), Path.cwd()
    sys.argv, sys.path[0] = [str(builder)], str(builder.parent)
    names = runpy.run_path(str(builder), run_name="__task_builder__")
    build_env = names.get("build_env")
    if callable(build_env):
        build_env()
    if skills.is_dir():
        shutil.copytree(skills, workspace / "skills", dirs_exist_ok=True)
