"""From candidates and splits to held-out losses: the plan, the one fit loop, the ledgers."""
