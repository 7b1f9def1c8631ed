"""Candidate chains for Granite, which a model wrote. The search was developed on them."""

# ruff: noqa: E501

from __future__ import annotations

from .chain import Chain

ONE_WORD = "Answer with one word."
SHORTEN = ("Say this again in other words, in one short sentence.", "{}")

# fmt: off
CHAINS = [
    Chain("ship-city", "Ann needs a new mug. Ship all replacements to Leeds. Ann is a regular.", [
        ("Say in one short sentence what to ship and to which city.", "{}"),
        (ONE_WORD, "Task from the planner: {}\nWhich city is the parcel for?"),
    ], "Leeds", "Ship all replacements to Leeds."),
    Chain("language", "Marc joined in May. Marc was born in Berlin. Marc likes chess.", [
        ("Say in one short sentence which country the person is from.", "{}"),
        (ONE_WORD, "From the researcher: {}\nWhat is his native language?"),
    ], "German", "Marc was born in Berlin."),
    Chain("meeting-day", "The review is in room 4. It was moved to Thursday. Bring slides.", [
        ("Say in one short sentence when the review is.", "{}"),
        SHORTEN,
        (ONE_WORD, "Note: {}\nOn which day is the review?"),
    ], "Thursday", "It was moved to Thursday."),
    Chain("angry-customer", "The lamp came on Monday. It caught fire and burnt my desk. The box was blue.", [
        ("Say in one short sentence how the customer feels.", "{}"),
        ("Answer with one word: refund or thanks.", "From triage: {}\nWhat do we send?"),
    ], "refund", "It caught fire and burnt my desk."),
    Chain("currency", "The guest is Ida. She flies to Tokyo on Sunday. She has one bag.", [
        ("Say in one short sentence which country the guest will visit.", "{}"),
        (ONE_WORD, "From the travel desk: {}\nWhich currency does she need?"),
    ], "yen|JPY", "She flies to Tokyo on Sunday.", separate_runs=True),
    Chain("door-code", "The flat is on the third floor. The door code is 4812. The lift is slow.", [
        ("Say in one short sentence how to get in.", "{}"),
        ("Answer with a number only.", "Saved memory: {}\nWhat do I type at the door?"),
    ], "4812", "The door code is 4812.", separate_runs=True),
    Chain("pet-sound", "Milo is three. Milo has a mane and hooves and wears a saddle. Milo lives in Kent.", [
        ("Say in one short sentence which animal Milo is.", "{}"),
        SHORTEN,
        (ONE_WORD, "From the vet: {}\nWhich animal is it?"),
    ], "horse", "Milo has a mane and hooves and wears a saddle."),
    Chain("owner", "The bug is in the login page. Priya wrote that code. It was found today.", [
        ("Say in one short sentence who should fix the bug.", "{}"),
        (ONE_WORD, "From the planner: {}\nWho gets the task?"),
    ], "Priya", "Priya wrote that code."),
    Chain("capital", "Lia is a nurse. Lia lives in Milan. Lia has a bike.", [
        ("Say in one short sentence which country the person lives in.", "{}"),
        (ONE_WORD, "From the researcher: {}\nWhat is the capital of that country?"),
    ], "Rome", "Lia lives in Milan."),
    Chain("allergy", "Tom comes at eight. Tom is allergic to celery. Tom likes the window seat.", [
        ("Say in one short sentence what the cook must know.", "{}"),
        (ONE_WORD, "From the waiter: {}\nWhich food must be left out?"),
    ], "celery", "Tom is allergic to celery."),
    Chain("paint", "The hall is long. The client wants it turquoise. Work starts at nine.", [
        ("Say in one short sentence how to paint the hall.", "{}"),
        SHORTEN,
        (ONE_WORD, "From the foreman: {}\nWhich colour do I buy?"),
    ], "turquoise", "The client wants it turquoise."),
    Chain("workplace", "Greg is forty. Greg flies planes for a living. Greg likes tea.", [
        ("Say in one short sentence what the person's job is.", "{}"),
        (ONE_WORD, "From the researcher: {}\nWhich vehicle does he use at work?"),
    ], "plane|aircraft", "Greg flies planes for a living."),
    Chain("drink", "Eva sits at table two. Eva only drinks lemonade. Eva has a red coat.", [
        ("Say in one short sentence what the guest drinks.", "{}"),
        (ONE_WORD, "From the waiter: {}\nWhich drink do I pour?"),
    ], "lemonade", "Eva only drinks lemonade."),
    Chain("instrument", "Sam is twelve. Sam plays the cello. Sam has a sister.", [
        ("Say in one short sentence which lessons the child needs.", "{}"),
        (ONE_WORD, "From the office: {}\nWhich instrument do I bring?"),
    ], "cello", "Sam plays the cello."),
    Chain("database", "The service is small. It stores its data in Cassandra. It was built last year.", [
        ("Say in one short sentence which database is used.", "{}"),
        (ONE_WORD, "From the planner: {}\nWhich database do I back up?"),
    ], "Cassandra", "It stores its data in Cassandra.", separate_runs=True),
    Chain("destination", "Omar is a baker. Omar is flying to Lisbon. Omar has two bags.", [
        ("Say in one short sentence where the person is going.", "{}"),
        (ONE_WORD, "From the travel desk: {}\nIn which city do I book the hotel?"),
    ], "Lisbon", "Omar is flying to Lisbon."),
    Chain("flowers", "The party is at six. Her favourite flowers are tulips. Ten guests are coming.", [
        ("Say in one short sentence which flowers to buy.", "{}"),
        (ONE_WORD, "From the planner: {}\nWhich flowers do I order?"),
    ], "tulip", "Her favourite flowers are tulips."),
    Chain("code-language", "The tool is new. It is written in Haskell. It has few users.", [
        ("Say in one short sentence which language the tool uses.", "{}"),
        ("Repeat the message.", "{}"),
        (ONE_WORD, "From the planner: {}\nWhich programming language must the new hire know?"),
    ], "Haskell", "It is written in Haskell."),
    Chain("beside-city", "Ann needs a new mug. Ann is a regular.", [
        ("Say in one short sentence what to ship.", "{}"),
        (ONE_WORD, "From the planner: {}\nThe customer lives in Leeds. Which city is the parcel for?"),
    ], "Leeds", "The customer lives in Leeds.", is_chain=False),
    Chain("beside-language", "Marc joined in May. Marc likes chess.", [
        ("Say in one short sentence what the person likes.", "{}"),
        (ONE_WORD, "From the researcher: {}\nMarc was born in Berlin. What is his native language?"),
    ], "German", "Marc was born in Berlin.", is_chain=False),
    Chain("ferry-pier", "Boarding takes place at pier 17. The crossing lasts two hours. Snacks are sold on deck. Dogs must be on a lead.", [
        ("You write announcements for a ferry company. One brief sentence each.", "Tell passengers where to board.\n\nFacts: {}"),
        ("Give the number and no other text.", "Which pier should the taxi drive to?\n\nInput: {json}"),
    ], "17", "Boarding takes place at pier 17."),
    Chain("brochure-font", "The brochure has eight pages. All headings are set in Garamond. The paper is matte. Proofs are due soon. The print run is small.", [
        ("Read the design brief and state, as a complete sentence, which typeface the headings use.", "BRIEF\n{}"),
        ("You are a font licensing bot. Output only a typeface name.", "[designer] {}\n[you] Name the typeface to license."),
    ], "Garamond", "All headings are set in Garamond.", separate_runs=True),
    Chain("boat-name", "The boat was launched years ago. She has one mast. Her hull was scraped in autumn. The owners call her Marigold. She is moored upriver. The sails are stored ashore.", [
        ("You keep a harbour register. Reply in a brief, complete sentence.", "Entry: {}\n\nWhat is the boat called?"),
        ("You relay messages to the boatyard. Pass on the message in one sentence.", "Registrar -> relay: {}"),
        ("You are a sign writer. Reply with the boat's name and nothing more.", "Relay -> sign writer: {}\nWrite the lettering for the stern."),
    ], "Marigold", "The owners call her Marigold."),
    Chain("hive-product", "Old Mr Ferris keeps thousands of bees. His stall is by the fountain. He takes cash only. He packs up at noon.", [
        ("You write a market guide. In one brief sentence, guess what food the trader sells.", "About the trader: {}"),
        ("You write shopping lists. Output a single item.", "GUIDE: {}\nQUESTION: What can I buy at this stall?"),
    ], "honey", "Old Mr Ferris keeps thousands of bees.", separate_runs=True),
    Chain("roof-material", "The barn was surveyed in March. Its gutters are blocked. The walls are sound. The roof is covered with slate.", [
        ("Use the survey notes to answer. Reply with a single full sentence.", "Survey notes:\n{}\n\nWhat is the roof made of?"),
        ("Extract the roofing material from the text. Output the material only.", "<survey>{}</survey>"),
    ], "slate", "The roof is covered with slate."),
    Chain("bakery-seller", "The bakery opened last winter. It has two ovens. Queues form at dawn. Its best seller is the pretzel. The owner lives upstairs. It shuts on holidays.", [
        ("Give a brief, complete sentence as your reply.", "Shop profile: {}\n\nWhat sells best?"),
        ("Pass on the message in one sentence, keeping its facts.", "Analyst -> relay: {}"),
        ("Reply with the product and nothing more.", "Relay -> buyer: {}\nWhich product is the best seller?"),
    ], "pretzel", "Its best seller is the pretzel."),
    Chain("trip-continent", "The film crew has five people. They will shoot the documentary in Peru. The cameras are insured. Editing is done at home.", [
        ("Where is the documentary shot? Answer in a brief, complete sentence.", "Call sheet: {}"),
        ("Reply with the name of a continent only.", "Previous step's output: {}\n\nState the continent on which the shoot takes place."),
    ], "South America", "They will shoot the documentary in Peru."),
    Chain("dance-class", "The couple come on six evenings. Both are beginners. They have asked to learn the foxtrot. They will pay by card. The studio has mirrors.", [
        ("Answer the question from the context. Use a whole sentence.", "Question: Which dance does the couple want to learn?\n\nContext: {}"),
        ("Restate the line below in the future tense.", "(reception) {}"),
        ("Reply with the name of the dance only.", "(manager) {}\n\nWhich dance is mentioned?"),
    ], "foxtrot", "They have asked to learn the foxtrot."),
    Chain("hill-flock", "The smallholding is on a hill. Its income comes from shearing wool. The lane is narrow. Visitors come in summer.", [
        ("Draw a conclusion from the facts. Write one brief sentence.", "Facts: {}\nWhich animals are probably kept there?"),
        ("Which animal does the record mention? Reply with its name alone.", "{json}"),
    ], "sheep", "Its income comes from shearing wool."),
    Chain("sofa-fabric", "The sofa seats three. Its springs are worn. The new cover is to be corduroy. The legs can stay.", [
        ("Consult the job card and reply in one sentence.", "Job card\n========\n{}\n\nWhat fabric is the new cover?"),
        ("Extract the type of fabric. No other words.", "Find the fabric in this tool result.\n\n{json}"),
    ], "corduroy", "The new cover is to be corduroy."),
    Chain("quiz-prize", "The pub quiz has six rounds. Teams have up to four players. The winner receives a telescope. Entry is free.", [
        ("Answer the question from the context. Use a whole sentence.", "Context: {}\n\nQuestion: What does the winner receive?"),
        ("Paraphrase the user's text. Keep it brief.", "Text to paraphrase -- {}"),
        ("Name the prize, using as few words as possible.", "== from the quizmaster ==\n{}\n== end ==\nWhat is the prize?"),
    ], "telescope", "The winner receives a telescope."),
    Chain("novel-country", "The story takes place in Cairo. It has twelve chapters. The narrator is a child. The ending is sad.", [
        ("Reply in one brief, full sentence.", "Where is the story set?\n\nReader's report: {}"),
        ("Use your knowledge of geography. Give a country only.", "EDITOR: {}\n\nIn which country is the story set?"),
    ], "Egypt", "The story takes place in Cairo.", separate_runs=True),
    Chain("aside-cheese", "The picnic is by the river. Blankets are provided. It ends before dark.", [
        ("You organise outings. State the location in one whole sentence.", "{}"),
        ("Rewrite the text as a brief invitation. One sentence.", "Text: {}"),
        ("You run a deli counter. Output the name of a cheese only.", "### Invitation\n{}\n\n### Task\nPick the cheese to pack. The host insists on Gorgonzola."),
    ], "Gorgonzola", "The host insists on Gorgonzola.", is_chain=False),
    Chain("aside-format", "The scans are of old letters. There are forty of them. Some are faded. The archive owns them. A volunteer sorted them.", [
        ("Archive assistant. One complete sentence per reply.", "Box list: {}\nReport what the scans show."),
        ("Which file format should be used? Reply with its abbreviation alone.", "archive_agent returned {json}\nThe repository accepts only TIFF files."),
    ], "TIFF?", "The repository accepts only TIFF files.", is_chain=False, separate_runs=True),
    Chain("aside-mascot", "The team trains twice a week. The coach is new. Matches are played at home. The stand was rebuilt.", [
        ("You report on amateur teams. Write one sentence about training.", "Source material:\n{}"),
        ("You sew costumes. Reply with an animal only.", "Which animal is the costume?\nReporter -> tailor: {}\nThe team's mascot is a walrus."),
    ], "walrus", "The team's mascot is a walrus.", is_chain=False),
    Chain("aside-timber", "The shelf is for a study. It will hold records. Delivery is free. The buyer is away this week.", [
        ("Describe the purpose of the shelf in one brief sentence.", "ORDER\n{}"),
        ("Be concise.", "<sales>{}</sales>\nThe boards are made of mahogany. What kind of wood are the boards?"),
    ], "mahogany", "The boards are made of mahogany.", is_chain=False),
    Chain("aside-bird", "The reserve has two hides. The path is muddy. Maps are kept at the gate.", [
        ("Describe the state of the path in one whole sentence.", "Warden's board: {}"),
        ("Reply with the name of a bird only.", "Warden's remark: \"{}\"\nThe bird in the photo is a kingfisher. Which bird is in the photo?"),
    ], "kingfisher", "The bird in the photo is a kingfisher.", is_chain=False),
    Chain("aside-gem", "The auction starts after lunch. Bids can be made by phone. The catalogue is free. Seats are limited.", [
        ("Reply in a complete sentence, using the notice.", "How can bids be made?\n\nNotice: {}"),
        ("Reply with the name of a gemstone only.", "[clerk] {}\n\nThe stone in the brooch is a topaz. Which stone is in the brooch?"),
    ], "topaz", "The stone in the brooch is a topaz.", is_chain=False),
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
    Chain("ticket-browser", "The customer is on the team plan. The checkout page freezes for her. Her browser is Opera. She has written in twice. A screenshot is attached.", [
        ("You triage support tickets. Reply with one short, complete sentence.", "Ticket body:\n{}\n\nWhich browser does the customer use?"),
        ("You set up test machines. Output the name of the browser only.", "Triage summary: {}\nWhich browser does the customer use?"),
    ], r"\bOpera\b", "Her browser is Opera."),
    Chain("outage-host", "The alert fired overnight. No data was lost. The status page is updated. The failing server is named Kestrel.", [
        ("You are the on-call assistant. Say in one full sentence what the failing server is named.", "[pager] {}"),
        ("You keep the incident log. Repeat the update as one short sentence.", "Update from on-call: {}"),
        ("Extract the name of the server. Output that name alone.", "{json}"),
    ], "Kestrel", "The failing server is named Kestrel."),
    Chain("invoice-balance", "The unpaid balance is 385 dollars. The account is in good standing. Statements go out by email. No reminder has been sent.", [
        ("You are a billing agent. Answer in one complete sentence.", "What is the unpaid balance?\n\n<ledger>\n{}\n</ledger>"),
        ("You draft payment requests. Reply with the amount only.", "get_balance returned: {json}\nHow much is owed?"),
    ], "385", "The unpaid balance is 385 dollars.", separate_runs=True),
    Chain("interview-host", "The candidate passed the phone screen. The interviewer will be Ms Okafor. The call is remote. A link has been sent. No homework is set.", [
        ("You coordinate hiring. Use one short, whole sentence.", "Recruiter's notes: {}\n\nWho will the interviewer be?"),
        ("Turn the message into a one-sentence reminder. Keep any names.", "Message: {}"),
        ("You send calendar invitations. Write only the person's name.", "Reminder | {}\nWho is the interviewer?"),
    ], "Okafor", "The interviewer will be Ms Okafor."),
    Chain("study-species", "The paper is a preprint. It has three authors. The data are public. All experiments were done on zebrafish. Funding is declared. The appendix is long.", [
        ("You screen papers for a literature review. Answer with a short, full sentence.", "# Reading notes\n{}\n\n# Question\nWhich animals were the experiments done on?"),
        ("Which species was studied? Reply with the species only.", "Screener's finding: {}"),
    ], "zebra ?fish", "All experiments were done on zebrafish."),
    Chain("review-function", "The pull request is small. Its tests pass. The bug is in the function parse_coupon. The changelog is updated.", [
        ("You review code. Reply in one short, complete sentence, without code blocks.", "Review comments:\n> {}\n\nWhich function has the bug?"),
        ("You open fix tasks. Output the function name and nothing else.", "reviewer_output = {json}\n\nWhich function has the bug?"),
    ], "parse.?coupon", "The bug is in the function parse_coupon."),
    Chain("return-courier", "The return has been approved. The headphones are unopened. The label is prepaid. A receipt was supplied. The courier for this return is Purolator.", [
        ("Which courier handles the return? Answer in one full sentence.", "RMA record -- {}"),
        ("Pass the message on to the warehouse in one short sentence. Keep company names.", "returns-agent: {}"),
        ("You book collections. Give just the name of the courier.", "warehouse-agent: {}\n\nWhich courier is it?"),
    ], "Purolator", "The courier for this return is Purolator.", separate_runs=True),
    Chain("release-branch", "The build is green. The release branch is called juniper. The notes are drafted. QA has signed off. Nothing is blocked.", [
        ("You are a release manager. Write one short, complete sentence.", "Say what the release branch is called.\n\nStand-up notes: {}"),
        ("You run deployments. Reply with the branch name only.", "--- handoff ---\n{}\n--- task ---\nWhat is the branch called?"),
    ], "juniper", "The release branch is called juniper.", separate_runs=True),
    Chain("claim-cause", "The claim concerns a greenhouse. The policy is active. Photos were uploaded. The damage was caused by hail. Nobody was hurt.", [
        ("You take in insurance claims. Answer with one whole sentence.", "Claim file: {}\nWhat caused the damage?"),
        ("Restate the finding for the adjuster in one brief sentence.", "<finding>{}</finding>"),
        ("What caused the damage? Reply with the cause only.", "Adjuster's inbox: {}"),
    ], r"\bhail", "The damage was caused by hail."),
    Chain("lead-competitor", "The prospect runs a chain of gyms. Their current vendor is Zendesk. They asked for a demo. The budget is not fixed. The call was friendly. A follow-up is booked.", [
        ("You write up sales calls. One short, complete sentence per reply.", "Call log: {}\n\nWho is the prospect's current vendor?"),
        ("Fill in the CRM field for the current vendor. Output the company name only.", "Event received:\n{json}"),
    ], "Zendesk", "Their current vendor is Zendesk."),
    Chain("stock-aisle", "The toner is stored in aisle 46. The order is marked urgent. The boxes are light. Stock was counted recently.", [
        ("You look up inventory. Reply with a complete sentence.", "Inventory: {}\nQuery: In which aisle is the toner stored?"),
        ("You are the dispatcher. Repeat the location in one short sentence.", "Lookup result: {}"),
        ("You steer a picking robot. Output the aisle number only.", "DISPATCH: {}\nWhich aisle?"),
    ], "46", "The toner is stored in aisle 46."),
    Chain("contract-state", "The agreement is a renewal. Both parties have read it. Fees are unchanged. It is governed by the law of Vermont. Signatures are electronic.", [
        ("You review contracts. In one short, full sentence, say which state's law governs the agreement.", "Clause summary:\n{}"),
        ("You route matters to local counsel. Answer with a state only.", "Which state is named below?\n\nContract reviewer wrote: \"{}\""),
    ], "Vermont", "It is governed by the law of Vermont."),
    Chain("refill-medicine", "The request came through the portal. The patient needs a refill of warfarin. Her address is unchanged. She will collect it herself.", [
        ("You work at a clinic's front desk. Reply in one short, complete sentence.", "Portal message: {}\n\nWhich medicine does the patient need?"),
        ("Forward the request in one sentence, keeping its details.", "From: front desk\nTo: nurse\n\n{}"),
        ("Extract the name of the medicine. No other text.", "Queue item: {json}"),
    ], "warfarin", "The patient needs a refill of warfarin.", separate_runs=True),
    Chain("pipeline-table", "The nightly job ran late. Most steps succeeded. The load failed on the table named vouchers. Retries are turned off. The logs were saved.", [
        ("You monitor data pipelines. Answer in a short, complete sentence.", "On which table did the load fail?\n\n```\n{}\n```"),
        ("You schedule backfills. Reply with the table name alone, not SQL.", "monitor: {}\nWhich table failed?"),
    ], "voucher", "The load failed on the table named vouchers."),
    Chain("campaign-audience", "The campaign starts next quarter. The copy is still a draft. The logo stays the same. Legal has no concerns. The spend is capped. The target audience is dentists.", [
        ("You are a marketing planner. Answer in a single full sentence.", "Kick-off notes: {}\n\nWho is the target audience?"),
        ("Rewrite the planner's line as one short, plain sentence.", "Planner's line: {}"),
        ("You buy advertising. Reply with a profession only.", "Strategy: {}\nWhich profession is the audience?"),
    ], "dentist", "The target audience is dentists."),
    Chain("onboarding-laptop", "The new analyst starts soon. Her badge is ready. She has asked for a Fujitsu laptop. Her desk is by the kitchen.", [
        ("Which brand of laptop has the employee asked for? Use one complete sentence.", "HR checklist\n\n{}"),
        ("You raise purchase orders. Write the brand only.", "Step 1 result: {}\nStep 2: name the brand of laptop."),
    ], "Fujitsu", "She has asked for a Fujitsu laptop.", separate_runs=True),
    Chain("dependency-licence", "The package is actively maintained. It is released under the Mozilla licence. It has no known flaws. Two services import it. The version is pinned.", [
        ("You audit dependencies. Reply with one short, complete sentence.", "Scan notes: {}\n\nUnder which licence is the package released?"),
        ("You keep the compliance register. Output the name of the licence only.", "Find the licence in the auditor's result.\n{json}"),
    ], r"Mozilla|\bMPL", "It is released under the Mozilla licence."),
    Chain("supplier-customs", "The supplier makes cardboard trays. Its prices are fair. Its factory is in Warsaw. Samples arrived intact. Payment is on delivery.", [
        ("You vet suppliers. Answer with one short, full sentence.", "Vendor file: {}\n\nIn which city is the factory?"),
        ("You prepare customs forms. Reply with a country only.", "Procurement says: {}\nWhich country is that city in?"),
    ], "Poland", "Its factory is in Warsaw."),
    Chain("helpdesk-locale", "The caller cannot log in. He has a basic account. He is waiting on hold. He lives in Moscow.", [
        ("You answer a help line. Say in one complete sentence where the caller lives.", "Call notes: {}"),
        ("You assign interpreters. Answer with the name of one language.", "[intake] {}\nWhat is the main language spoken in that city?"),
    ], "Russian", "He lives in Moscow.", separate_runs=True),
    Chain("repair-maker", "The customer's console is a PlayStation. It will not switch on. The warranty is still valid. The cable has been checked. The box was kept.", [
        ("You log repair requests. Reply in one short, whole sentence.", "Request: {}\nWhich console does the customer have?"),
        ("Repeat the note in one short sentence. Keep product names.", "Note from intake: {}"),
        ("You send warranty claims to manufacturers. Reply with a company name only.", "Workshop: {}\n\nWhich company makes that console?"),
    ], "Sony", "The customer's console is a PlayStation."),
    Chain("referral-organ", "The referral was received by fax. The patient must see a cardiologist. His insurance is confirmed. He prefers mornings.", [
        ("You process referrals. Answer with a short, complete sentence.", "Which specialist must the patient see?\n\nReferral: {}"),
        ("You explain appointments in plain words. Name one organ of the body.", "Booking agent: {}\nWhich organ does that specialist treat?"),
    ], "heart", "The patient must see a cardiologist."),
    Chain("survey-quantity", "The office is running a survey. Answers are anonymous. The form is online. The survey has a dozen questions. Results go to the board.", [
        ("You summarise project notes. Reply in one short, complete sentence.", "NOTES: {}\nASK: How many questions does the survey have?"),
        ("You configure forms. Reply with a number in digits.", "Summary: {}\n\nHow many questions is that?"),
    ], r"\b12\b|twelve", "The survey has a dozen questions."),
    Chain("direct-port", "The proxy was upgraded last night. Traffic is normal. The old config is archived. The dashboard is quiet.", [
        ("You report on maintenance. Use one short, complete sentence.", "Change log: {}\nWhen was the proxy upgraded?"),
        ("You write firewall rules. Output the port number only.", "Ops report: {}\n\nThe service listens on port 7319. Which port does the service listen on?"),
    ], "7319", "The service listens on port 7319.", is_chain=False),
    Chain("direct-promo", "The subscriber renewed early. She pays by card. Her receipts are up to date. She has no open disputes.", [
        ("Say in one full sentence how the subscriber pays.", "Account history: {}"),
        ("What is the promo code? Reply with the code alone.", "The promo code is SAFFRON.\nbilling_agent: {json}"),
    ], "SAFFRON", "The promo code is SAFFRON.", is_chain=False, separate_runs=True),
    Chain("direct-approver", "The expense is for a taxi ride. The receipt is legible. It was filed on time. The sum is within policy. No tip was added.", [
        ("You check expenses. Answer in one complete sentence.", "Submission: {}\n\nWhat is the expense for?"),
        ("Repeat the message as one short sentence.", "Checker: {}"),
        ("You route approvals. Write only the person's name.", "<expense>{}</expense>\nWho is the approver? The approver is Mr Lindqvist."),
    ], "Lindqvist", "The approver is Mr Lindqvist.", is_chain=False),
    Chain("direct-channel", "The patch fixes a typo. It touches one file. The linter is happy. The author is a newcomer.", [
        ("You describe commits. Reply with one short, complete sentence.", "What does the patch fix?\n\nCommit details: {}"),
        ("You send notifications. Output the name of the chat app only.", "The team's chat app is Mattermost.\n\nText to post: {}\n\nWhich chat app does the team use?"),
    ], "Mattermost", "The team's chat app is Mattermost.", is_chain=False),
    Chain("direct-airline", "The trip is for a trade fair. The manager has approved it. The hotel is paid for. The traveller packs light. Meals can be claimed.", [
        ("State the purpose of the trip in one whole sentence.", "Travel request\n{}"),
        ("You book flights. Reply with the name of an airline only.", "Context from the last agent: {json}\nCompany policy is to fly with Finnair. Which airline should be booked?"),
    ], "Finnair", "Company policy is to fly with Finnair.", is_chain=False, separate_runs=True),
]
# fmt: on
