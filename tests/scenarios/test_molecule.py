import sys

from lab.marks import cases
from lab.runs import PROJECT


@cases("scenario", ["failover", "logical_slot", "rebuild"], quick=[])
def test_molecule(lab, scenario):
    lab.add_hosts()
    lab.hostvars["db1"]["pgha_priority"], lab.hostvars["db2"]["pgha_priority"] = 300, 200
    if scenario == "logical_slot":
        lab.vars["pgha_guard"] = False  # Or a shard of two would fail over only when it is told to.
        lab.vars["pgha_durability"], lab.hostvars["db2"]["pgha_promotable"] = "async", False
        lab.other_hosts["db3"] = lab.hostvars.pop("db3")
    env = {**lab.env, "LAB_INVENTORY": str(lab.inventory()), "NO_COLOR": "1"}
    molecule = (sys.executable, "-m", "molecule", "--base-config", ".config/molecule/config.yml")
    output = lab.controller.run(f"--wdns={PROJECT}", *molecule, "test", "-s", scenario, env=env, input="")
    print(output)
    assert " passed" in output
