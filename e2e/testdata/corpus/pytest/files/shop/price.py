def total(prices):
    return sum(prices)


def discount(cents, percent):
    return cents - percent
