"""Writes an invented table of card payments, of which about 3% are fraud. It needs only the standard library."""
import csv
import math
import random

random.seed(1)
CHANNELS = {"shop": -0.8, "online": 0.7, "phone": 0.3}
GOODS = {"food": -0.7, "fuel": -0.2, "clothes": 0, "travel": 0.2, "electronics": 0.9}


def payment(number):
    channel = random.choices(list(CHANNELS), [6, 3, 1])[0]
    goods = random.choices(list(GOODS), [8, 3, 4, 2, 3])[0]
    amount = random.lognormvariate(3.5 + GOODS[goods], 0.9)
    hour = round(random.gauss(14, 5)) % 24
    months = 1 + int(random.expovariate(1 / 40))
    distance = min(random.lognormvariate(2, 1.4), 300)
    odds = -6.3 + 1.5 * CHANNELS[channel] + GOODS[goods] + math.log(amount / 35) + 2.5 * (hour < 6) + 2.8 * (months < 7)
    odds += 3.5 * (distance > 60 and channel == "shop")
    fraud = random.random() < 1 / (1 + math.exp(-odds))
    return [f"P{number}", f"{amount:.2f}", hour, channel, goods, months, f"{distance:.1f}", "fraud" if fraud else "ok"]


for name, numbers in ("train", range(10000, 13000)), ("test", range(13000, 14500)):
    with open(f"{name}.csv", "w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["payment_id", "amount", "hour", "channel", "goods", "card_months", "km_from_home", "status"])
        table.writerows(map(payment, numbers))
