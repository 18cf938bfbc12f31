from pathlib import Path


def build_env() -> None:
    rows = ["城市,金额", "北京,120", "上海,75", "北京,30", "成都,48", "上海,25"]
    Path("销售.csv").write_text("\n".join(rows) + "\n")
