"""Score plc-clean beside its peers. Each part prints its table and writes it here as a CSV file."""

import argparse
import logging
from importlib.metadata import version
from pathlib import Path

import ablation
import checking
import harm
import made_noise
import new_batch
import pandas as pd
import real_noise
import rounds_time
import second_opinions

from plc_lightning.atomic import write_text
from plc_lightning.errors import InputError

HERE = Path(__file__).parent
PARTS = {
    "no-checks": real_noise.no_checks,
    "checks": real_noise.checks,
    "suspects": real_noise.suspects,
    "votes": real_noise.votes,
    "opinions": second_opinions.opinions,
    "annotators": second_opinions.annotators,
    "asked-rows": second_opinions.asked_rows,
    "queue": checking.queue,
    "audit": checking.audit,
    "served": checking.served,
    "reference": real_noise.reference,
    "harm": harm.harm,
    "ablation": ablation.ablation,
    "batch": new_batch.batch,
    "rounds": rounds_time.rounds,
    "made-noise": made_noise.made_noise,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--keep-peers", action="store_true", help="made-noise keeps cleanlab's stored rows")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    logging.getLogger("plc_lightning").setLevel(logging.ERROR)
    packages = ", ".join(f"{each} {version(each)}" for each in ("torch", "cleanlab", "scikit-learn"))
    for part in options.parts or PARTS:
        print(f"\n{part} ...", flush=True)
        path = HERE / f"{part}.csv"
        kept = [pd.read_csv(path, skiprows=1)] if options.keep_peers and part == "made-noise" else []
        try:
            results = pd.DataFrame(PARTS[part](*kept)).round(2)
        except (FileNotFoundError, InputError) as error:
            print(f"Left out. experiments/cleaning/README.md says how to get the data. {error}")
            continue
        print(results.to_string(index=False), flush=True)
        write_text(path, f"# {packages}\n{results.to_csv(index=False)}")


if __name__ == "__main__":
    main()
