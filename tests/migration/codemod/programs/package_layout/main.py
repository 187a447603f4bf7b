"""Plans: lcel"""

import shop
from shop.listing import lines

from fake_models import show, show_requests

show("lines", lines(shop.describer(), ["hat", "coat"]))
show_requests()
