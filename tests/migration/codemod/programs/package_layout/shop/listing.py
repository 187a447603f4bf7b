def lines(chain, items):
    return [f"{item}: {chain.run(item).strip()}" for item in items]
