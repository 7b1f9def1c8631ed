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
    Chain("freight-cargo", "The vessel berthed on schedule. The container is loaded with bicycles. Its seal is intact. Duty has been paid. A truck is waiting.", [
        ("You read shipping manifests. Answer in one short, complete sentence.", "MANIFEST\n{}\n\nWhat is the container loaded with?"),
        ("You fill in cargo declarations. Output the type of goods only.", "Terminal agent: {}\nWhat are the goods?"),
    ], "bicycle|bike", "The container is loaded with bicycles."),
    Chain("payroll-bank", "The employee works full time. His tax form is on file. He claimed no overtime. His salary is paid into an account at Santander.", [
        ("You are a payroll clerk. Say in one full sentence which bank the salary is paid into.", "Employee record: {}"),
        ("Repeat the payroll note as one short sentence. Keep the name of the bank.", "Payroll note: {}"),
        ("You prepare transfers. Reply with the name of the bank only.", "{json}\n\nWhich bank is it?"),
    ], "Santander", "His salary is paid into an account at Santander."),
    Chain("cluster-replicas", "The queue worker needs 14 replicas. Load has grown since the launch. Memory use is steady. The image is already built. The change is approved.", [
        ("You plan capacity. Reply with one short, complete sentence.", "How many replicas does the queue worker need?\n\n<review>{}</review>"),
        ("You set the autoscaler. Output the number of replicas and nothing else.", "plan_capacity() -> {json}"),
    ], r"\b14\b|fourteen", "The queue worker needs 14 replicas.", separate_runs=True),
    Chain("layover-hotel", "The connecting flight was cancelled. The crew is off duty. Their bags have been returned. The crew will stay at the Radisson. Dinner is covered.", [
        ("You handle flight disruptions. Use one short, whole sentence.", "Duty log: {}\n\nAt which hotel will the crew stay?"),
        ("You relay messages to ground transport. Repeat the message in one sentence.", "Incoming >> {}"),
        ("You direct the shuttle driver. Write the name of the hotel only.", "Transport desk: {}\nWhich hotel?"),
    ], "Radisson", "The crew will stay at the Radisson."),
    Chain("filing-judge", "The motion is ready to file. The exhibits are numbered. The case is assigned to Judge Moreno. The fee has been paid. The client has a copy. No extension was sought.", [
        ("You are a paralegal. Answer with one complete sentence.", "## Docket\n{}\n\n## Task\nSay which judge the case is assigned to."),
        ("Who is the judge? Reply with the judge's name only.", "The paralegal reports: \"{}\""),
    ], "Moreno", "The case is assigned to Judge Moreno."),
    Chain("recall-product", "A safety notice came in this morning. It applies to every store. The recalled product is a toaster. Buyers get their money back.", [
        ("You monitor safety notices for a retailer. Reply in one short, full sentence.", "Notice: {}\nWhat is the recalled product?"),
        ("Restate the alert for store managers in one short sentence.", "ALERT: {}"),
        ("You block items at the till. Output the product only.", "Managers' bulletin: {}\n\nWhich product is recalled?"),
    ], "toaster", "The recalled product is a toaster.", separate_runs=True),
    Chain("loan-collateral", "The applicant runs a small business. Her credit history is clean. The rate is fixed. The forms are signed. The collateral for the loan is a tractor.", [
        ("What is the collateral for the loan? Answer in one complete sentence.", "Application summary:\n\n{}"),
        ("You order valuations. Name only the item to be valued.", "underwriting: {json}\nWhat is the collateral?"),
    ], "tractor", "The collateral for the loan is a tractor."),
    Chain("vacancy-role", "The budget was approved last week. The plant needs to hire a welder. The post is permanent. Parking is free. Referrals are welcome.", [
        ("You take hiring requests. Answer with a short, complete sentence.", "Manager's email:\n> {}\n\nWhom does the plant need to hire?"),
        ("You post job adverts. Output the job title only.", "Requisition: {}\nWhat is the job title?"),
    ], "welder", "The plant needs to hire a welder.", separate_runs=True),
    Chain("backup-region", "The snapshot finished without errors. It is encrypted. Old copies were pruned. The backup is kept in Mumbai. The checksum matches. A restore drill is due.", [
        ("You check backups. Write one short, complete sentence.", "job output: {}\nquestion: In which city is the backup kept?"),
        ("You write the runbook. Copy the fact into one plain sentence.", "Fact: {}"),
        ("In which city is the backup? Output the city alone.", "<runbook>\n{}\n</runbook>"),
    ], "Mumbai", "The backup is kept in Mumbai."),
    Chain("rental-make", "The reserved car is a Subaru. The driver's licence has been checked. The tank is full. The deposit is held.", [
        ("You work at a car hire counter. Reply in one full sentence.", "Booking details | {}\n\nWhat make is the reserved car?"),
        ("You fetch cars from the lot. Reply with the make only.", "Counter to lot: {}\nWhich make of car?"),
    ], "Subaru", "The reserved car is a Subaru."),
    Chain("audit-firm", "The books are closed for the year. All accounts are reconciled. The external auditor is Mazars. The board meets soon. No errors were found.", [
        ("You assist the financial controller. In one short, complete sentence, say who the external auditor is.", "Year-end memo: {}"),
        ("You grant access to the data room. Output the name of the firm only.", "From: controller's office\nSubject: access\n\n{}\n\nWhich firm is the auditor?"),
    ], "Mazars", "The external auditor is Mazars."),
    Chain("trademark-word", "The client sells outdoor clothing. The brand name to be registered is Foxglove. A search found no conflicts. The filing is domestic. The retainer is paid.", [
        ("You take instructions at a trademark firm. Answer in one complete sentence.", "What is the brand name to be registered?\nClient meeting: {}"),
        ("Pass the instruction to the filing clerk in one short sentence. Keep any names.", "Instruction: {json}"),
        ("You complete application forms. Write the brand name and nothing else.", "Clerk's tray: {}\nWhat is the brand name?"),
    ], "Foxglove", "The brand name to be registered is Foxglove."),
    Chain("markdown-percent", "The season is nearly over. The coats are selling slowly. The shelves are needed. Head office has agreed. New tags are printed. The discount will be 35 percent.", [
        ("You are a merchandiser. Reply with one short, whole sentence.", "Trading notes: {}\n\nHow large will the discount be?"),
        ("You update prices. Output the percentage only.", "[merchandising] {}\n[pricing] What is the discount?"),
    ], r"\b35\b|thirty.five", "The discount will be 35 percent.", separate_runs=True),
    Chain("tenant-appliance", "The tenant phoned at noon. The broken appliance is the dishwasher. The rent is up to date. A spare key is at the office.", [
        ("You manage rented flats. Answer in a short, complete sentence.", "Voicemail transcript: {}\nWhich appliance is broken?"),
        ("Turn the report into a work order of one short sentence. Name the appliance.", "Report: {}"),
        ("You send out technicians. Reply with the appliance only.", "work_order = {json}\nWhich appliance needs repair?"),
    ], "dish ?washer", "The broken appliance is the dishwasher.", separate_runs=True),
    Chain("phishing-brand", "Several staff reported the same email. Nobody clicked its link. The email pretends to come from Dropbox. The sender is blocked. The headers were kept.", [
        ("You are a security analyst. Reply in one short, complete sentence.", "=== CASE ===\n{}\n=== END ===\nWhich company does the email pretend to come from?"),
        ("Which company is being imitated? Output the company name only.", "{json}"),
    ], "Dropbox", "The email pretends to come from Dropbox."),
    Chain("depot-driver", "The driver for this route is Bernadette. The van has been loaded. The roads are clear. All stops are in town. The scanner is charged.", [
        ("Who is the driver for the route? Reply with one full sentence.", "Route sheet -- {}"),
        ("You write delivery updates. Say the same thing in one short sentence, with the name.", "Depot: {}"),
        ("You label the tracking page. Output the driver's first name only.", "Latest update: {}\n\nWho is the driver?"),
    ], "Bernadette", "The driver for this route is Bernadette."),
    Chain("training-topic", "The annual reviews are finished. Morale is good. A room has been booked. The team has asked for a course on negotiation. Lunch is provided.", [
        ("You are an HR partner. Use one short, complete sentence.", "Review round-up:\n{}\nWhat course has the team asked for?"),
        ("You search the training catalogue. Reply with the topic only.", "What is the topic of the course?\n\nHR partner: {}"),
    ], "negotiat", "The team has asked for a course on negotiation."),
    Chain("fund-commodity", "The fund is open to new money. Its fees are low. It reports every quarter. Its largest holding is cocoa.", [
        ("You write fund fact sheets. Answer in one complete sentence.", "Analyst's notes: {}\n\nWhat is the fund's largest holding?"),
        ("You set price alerts. Output the name of the commodity only.", "tool=fact_sheet result={json}\nWhich commodity is held?"),
    ], "cocoa", "Its largest holding is cocoa."),
    Chain("rollout-flag", "The rollout reached half of all users. Error rates then rose. The feature flag to switch off is called lantern. The product team knows. No data was harmed.", [
        ("You lead incident response. Reply with one short, complete sentence.", "Timeline:\n```\n{}\n```\nWhat is the feature flag called?"),
        ("Repeat the decision in one short sentence. Keep the name of the flag.", "Decision: {}"),
        ("You operate feature flags. Output the name of the flag alone.", "#ops: {}\nWhat is the flag called?"),
    ], "lantern", "The feature flag to switch off is called lantern.", separate_runs=True),
    Chain("cruise-excursion", "The couple are on their honeymoon. They have paid in full. They travel without children. Their passports are valid. The activity they chose is kayaking. They want no calls.", [
        ("You are a travel concierge. Say in one whole sentence which activity the guests chose.", "Guest profile\n-------------\n{}"),
        ("You reserve excursions. Reply with the activity only.", "Concierge's request: {}\nWhich activity should be reserved?"),
    ], "kayak", "The activity they chose is kayaking."),
    Chain("estate-heir", "The will was properly witnessed. The sole heir is Mrs Delgado. There are no debts. The house has been valued.", [
        ("You summarise probate files. Answer with one short, full sentence.", "<file>{}</file>\n<question>Who is the sole heir?</question>"),
        ("You address letters. Write only the name of the person.", "Probate summary: {}\n\nWho is the heir?"),
    ], "Delgado", "The sole heir is Mrs Delgado.", separate_runs=True),
    Chain("inspection-pest", "The warehouse was inspected today. The exits are clear. The lighting is adequate. The inspector found termites. A second visit is planned.", [
        ("You read inspection reports. Reply in one short, complete sentence.", "Which pest did the inspector find?\n\nSite report: {}"),
        ("Which pest must be treated? Reply with the pest only.", "Facilities ticket: {}"),
    ], "termite", "The inspector found termites."),
    Chain("parcel-weight", "The parcel holds machine parts. It is well packed. The parcel weighs 27 kilograms. The address is verified. No signature is needed.", [
        ("You run the packing bench. Answer in one complete sentence.", "Bench notes: {}\nHow much does the parcel weigh?"),
        ("You quote postage. Output the weight only.", "Input from the previous step:\n{json}\n\nWhat is the weight?"),
    ], r"\b27", "The parcel weighs 27 kilograms."),
    Chain("relocation-country", "The engineer has accepted a transfer. Her manager supports it. Her pay stays the same. She is moving to Toronto. The movers are booked.", [
        ("You manage staff relocations. Reply with one short, complete sentence.", "Mobility case: {}\n\nTo which city is the engineer moving?"),
        ("Repeat the update in one short sentence. Keep place names.", "Update: {}"),
        ("You apply for work permits. Answer with the name of a country only.", "Mobility team: {}\nIn which country is that city?"),
    ], "Canada", "She is moving to Toronto."),
    Chain("tradein-vendor", "The shopper wants store credit. The device she is trading in is an iPad. Its screen is not cracked. It has been wiped.", [
        ("You assess trade-ins. Answer in one short, full sentence.", "Counter notes: {}\nWhich device is being traded in?"),
        ("You sort used devices by manufacturer. Reply with a company name only.", "Assessment: {}\n\nWhich company makes that device?"),
    ], r"\bApple\b", "The device she is trading in is an iPad."),
    Chain("catalogue-season", "The new range goes on sale in January. The photos are done. Prices are agreed. The stores have been briefed. Stock is on its way.", [
        ("You plan product launches. Say in one complete sentence when the range goes on sale.", "Launch plan: {}"),
        ("You choose shop window themes. Reply with one season of the year.", "Launch planner: {}\nIn which season is that month in Europe?"),
    ], "winter", "The new range goes on sale in January.", separate_runs=True),
    Chain("licence-term", "The software deal is almost closed. Support is included. The price is settled. Either side may audit. The contract lasts for two decades.", [
        ("You extract contract terms. Reply with one short, complete sentence.", "Term sheet:\n{}\n\nHow long does the contract last?"),
        ("You set renewal reminders. Reply with a number of years, in digits.", "Extracted term: {}\nHow many years is that?"),
    ], r"\b20\b|twenty", "The contract lasts for two decades."),
    Chain("wholesale-cuisine", "The new account is a small restaurant. It orders every week. The restaurant mainly serves sushi. It pays promptly. Deliveries go to the back door.", [
        ("You open wholesale accounts. Use one short, complete sentence.", "What does the restaurant mainly serve?\n\nVisit notes: {}"),
        ("You tag accounts by cuisine. Answer with one country.", "Account manager: {}\nWhich country does that food come from?"),
    ], "Japan", "The restaurant mainly serves sushi."),
    Chain("own-locker", "The order was picked this morning. It contains two books. The packaging is recycled. Nothing was out of stock.", [
        ("You track orders. Reply in one short, complete sentence.", "Order history: {}\nWhen was the order picked?"),
        ("You text customers. Output the locker number only.", "Tracking agent: {}\n\nThe order is waiting in locker 582. Which locker is it in?"),
    ], "582", "The order is waiting in locker 582.", is_chain=False),
    Chain("own-mentor", "The intern has signed his offer. He studies economics. He will work part time. His references were good. He cycles to work.", [
        ("Say in one full sentence what the intern studies.", "Personnel file: {}"),
        ("Who is the mentor? Reply with the mentor's name only.", "The intern's mentor is Dr Haddad.\n\nBackground from HR: {json}"),
    ], "Haddad", "The intern's mentor is Dr Haddad.", is_chain=False, separate_runs=True),
    Chain("own-distro", "The disk was nearly full. Old logs were deleted. The alert has cleared. No restart was needed. The ticket is closed.", [
        ("You write maintenance summaries. Answer with one complete sentence.", "Shift notes: {}\n\nWhat was deleted?"),
        ("Restate the summary in one short sentence.", "Summary: {}"),
        ("You provision machines. Output the name of the operating system only.", "<handover>{}</handover>\nAll new machines must run Fedora.\nWhich operating system must new machines run?"),
    ], "Fedora", "All new machines must run Fedora.", is_chain=False),
    Chain("own-costcentre", "The bill is for window cleaning. The work was done well. The vendor is known to us. It is not a duplicate.", [
        ("You read incoming bills. Reply with one short, whole sentence.", "What is the bill for?\n\nScanned text: {}"),
        ("You post entries to the ledger. Reply with the cost centre's name only.", "What is the cost centre called? The cost centre is called Horizon.\nPayables said: {}"),
    ], "Horizon", "The cost centre is called Horizon.", is_chain=False),
    Chain("own-museum", "The group is made up of retired teachers. They arrive by coach. All have travel insurance. Their guide is confirmed. They eat early. Nobody needs a lift.", [
        ("You brief tour guides. Answer in one short, complete sentence.", "Group sheet: {}\nHow does the group arrive?"),
        ("You buy entrance tickets. Output the name of the museum only.", "Briefing: {json}\nThe group will visit the Prado museum.\n\nWhich museum will the group visit?"),
    ], "Prado", "The group will visit the Prado museum.", is_chain=False, separate_runs=True),
]
# fmt: on
