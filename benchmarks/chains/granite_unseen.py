"""Held-out chains for Granite. A model wrote them, and they were kept apart from work on the search."""

# ruff: noqa: E501

from __future__ import annotations

from .chain import Chain

# fmt: off
CHAINS = [
    Chain("lecture-planet", "Tonight's lecture is about Neptune. The dome seats sixty. Latecomers wait outside. Coats go in the lobby.", [
        ("What is the lecture about? Reply with a short, complete sentence.", "PROGRAMME\n{}"),
        ("Which planet does the report name? Give only the planet.", "{json}"),
    ], "Neptune", "Tonight's lecture is about Neptune.", separate_runs=True),
    Chain("curry-spice", "The stew simmers for an hour. Its main spice is cardamom. It feeds six people. Leftovers freeze well. Use a heavy pot.", [
        ("Answer from the recipe card, in a whole sentence.", "Recipe card: {}\nWhat is the main spice of the stew?"),
        ("Forward the message as one sentence. Keep every fact.", "chef >> {}"),
        ("You stock the pantry. Write the spice only.", "runner >> {}\nWhich spice is needed?"),
    ], "cardamom", "Its main spice is cardamom."),
    Chain("congress-country", "The congress lasts three days. Posters are welcome. It will be held in Oslo. Lunch is included. Badges are posted in advance.", [
        ("Write one short, complete sentence.", "Circular: {}\n\nSay where the congress will be held."),
        ("You fill in travel forms. Write just the name of a country.", "Secretary's note: {}\nIn which country is that city?"),
    ], "Norway", "It will be held in Oslo."),
    Chain("avenue-trees", "The avenue is being resurfaced. New lamps go up next month. Residents were consulted. The trees to be planted are sycamores. Parking stays free.", [
        ("You summarise council minutes. Answer in a single sentence.", "Q: Which trees are to be planted?\nMinutes: {}"),
        ("Give the kind of tree, with no other text.", "Tool output: {json}\nList the tree to order from the nursery."),
    ], "sycamore", "The trees to be planted are sycamores.", separate_runs=True),
    Chain("recital-composer", "The recital begins at dusk. Every piece is by Schubert. There is no interval. The hall is unheated.", [
        ("Use the leaflet to answer with a complete sentence.", "Leaflet:\n{}\n\nWho composed the pieces in the recital?"),
        ("Reword this as one brief sentence for the radio.", "From the box office: {}"),
        ("Which composer is mentioned? Answer with the surname alone.", "Radio script: \"{}\""),
    ], "Schubert", "Every piece is by Schubert."),
    Chain("pipe-metal", "The boiler is in the cellar. The leak was small. The tenant is home all day. The floor has dried. All the pipes are made of titanium.", [
        ("You are a plumber's assistant. Reply with one full sentence.", "{}\n\nWhat are the pipes made of?"),
        ("Extract the metal. Output that word alone.", "## Site visit\n{}\n\n## To do\nName the metal for the fittings."),
    ], "titanium", "All the pipes are made of titanium."),
    Chain("kitten-name", "The kitten was found in a shed. It has had its jabs. The staff have named it Pickles. It sleeps a lot.", [
        ("You write for an animal shelter. Use one complete sentence.", "Tell adopters what the kitten is named.\n\nKennel sheet: {}"),
        ("You engrave tags. Output the pet's name only.", "Incoming payload:\n{json}"),
    ], "Pickles", "The staff have named it Pickles."),
    Chain("lease-month", "The workshop has a side entrance. Rent is paid by transfer. The lease ends in October. The landlord lives abroad.", [
        ("When does the lease end? Use a full sentence.", "File excerpt: {}"),
        ("Write the month only.", "paralegal: {}\ncalendar bot, enter the month."),
    ], "October", "The lease ends in October."),
    Chain("cabin-number", "The sleeper leaves at night. Bedding is provided. Breakfast costs extra. The passenger is booked into cabin 63.", [
        ("Answer with one complete sentence.", "Which cabin is the passenger booked into?\n---\n{}"),
        ("Extract the cabin number. Output the number only.", "<booking>\n{}\n</booking>"),
    ], "63", "The passenger is booked into cabin 63.", separate_runs=True),
    Chain("camp-sport", "The camp teaches archery. It runs in the holidays. Lunch is packed at home. Places fill quickly. A bus is laid on.", [
        ("Say in one full sentence what the camp teaches.", "Flyer: {}"),
        ("You file listings. Reply with a sport only.", "Which sport does the camp teach?\n\n* scout: {}"),
    ], "archery", "The camp teaches archery."),
    Chain("statue-stone", "The statue stands in a courtyard. It is carved from alabaster. Its plinth is cracked. Pigeons roost on it.", [
        ("You catalogue artworks. Reply in one full sentence.", "Object file: {}\n\nWhat is the statue carved from?"),
        ("Output the material and nothing else.", "curator says: {}\nWhat is the statue made of?"),
    ], "alabaster", "It is carved from alabaster."),
    Chain("near-river", "The canoes are rented by the hour. Life jackets are supplied. The hut closes early.", [
        ("Answer with one full sentence.", "How are the canoes rented?\nPrice list: {}"),
        ("Which river is the tour on? Give the name alone.", "The tour follows the Danube.\nRental desk result: {json}"),
    ], "Danube", "The tour follows the Danube.", is_chain=False, separate_runs=True),
    Chain("near-shape", "The mirror is for a hallway. It will be collected by van. A deposit was paid. The wall is plaster.", [
        ("Say in a whole sentence how the mirror will be collected.", "Ticket -- {}"),
        ("You cut glass. Reply with a shape only.", "<front_desk>{}</front_desk>\n\nName the shape to cut. The mirror must be a hexagon."),
    ], "hexagon", "The mirror must be a hexagon.", is_chain=False),
    Chain("near-nut", "The cake is for a retirement. It has two tiers. It will be picked up at noon.", [
        ("Say when the cake will be picked up, in one sentence.", "Order slip: {}"),
        ("Extract the kind of nut. Output the nut only.", "Counter staff: {}\nThe filling is made of pistachios. Which nut is in the filling?"),
    ], "pistachio", "The filling is made of pistachios.", is_chain=False),
]
# fmt: on
