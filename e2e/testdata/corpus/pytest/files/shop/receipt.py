def line(item, cents):
    return f"{item}: ${cents // 100}.{cents % 100:02}\n"
