"""Held-out chains for Granite. A model wrote them, and they were kept apart from work on the search."""

# ruff: noqa: E501

from __future__ import annotations

from .chain import Chain

# fmt: off
CHAINS = [
    Chain("tutor-subject", "The pupil attends every lesson. Her parents have been in touch. She needs extra help with chemistry. She is free after school. The fees are covered.", [
        ("You read school reports. Answer in one short, complete sentence.", "TERM REPORT\n{}\n\nWith which subject does the pupil need help?"),
        ("You match pupils with tutors. Output the subject only.", "Form teacher: {}\nWhich subject is it?"),
    ], "chemistry", "She needs extra help with chemistry."),
    Chain("windfarm-turbine", "The wind dropped overnight. Output was below forecast. The access road is open. Spare parts are on site. The fault is in turbine 63.", [
        ("You watch a wind farm. Say in one full sentence which turbine has the fault.", "Control room log: {}"),
        ("Repeat the fault report in one short sentence. Keep the number.", "Fault report: {}"),
        ("You dispatch repair crews. Reply with the turbine number only.", "{json}\n\nWhich turbine has the fault?"),
    ], r"\b63\b|sixty.three", "The fault is in turbine 63."),
    Chain("podcast-guest", "The next guest is Ingrid Lindqvist. The studio is booked. The sponsor has approved the script. The episode will be short.", [
        ("You produce a podcast. Reply with one short, complete sentence.", "Who is the next guest?\n\n<planning>{}</planning>"),
        ("You write episode titles. Output the guest's name and nothing else.", "get_lineup() returned {json}\nWho is the guest?"),
    ], "Ingrid|Lindqvist", "The next guest is Ingrid Lindqvist.", separate_runs=True),
    Chain("sowing-crop", "The soil test came back fine. The ditches are clear. The drill has been serviced. The field will be sown with lentils. Rain is expected. The gate needs mending.", [
        ("You are an agronomist. Use one short, whole sentence.", "Farm diary:\n{}\nWhat will the field be sown with?"),
        ("Which crop will be sown? Reply with the crop only.", "Advice for the seed merchant: \"{}\""),
    ], "lentil", "The field will be sown with lentils."),
    Chain("viewing-street", "The buyer has a mortgage offer. The house is on Kestrel Street. The owners are away. The keys are in the safe. The garden is tidy.", [
        ("You work for an estate agency. Answer in one complete sentence.", "## Listing\n{}\n\n## Question\nOn which street is the house?"),
        ("You keep the viewing diary. Repeat the message in one short sentence, with the street name.", "Message: {}"),
        ("You plan the agent's route. Output the street name only.", "Diary entry: {}\nWhich street?"),
    ], "Kestrel", "The house is on Kestrel Street.", separate_runs=True),
    Chain("wifi-network", "The new access points are mounted. Their firmware is current. Coverage is good. The guest network is called Marigold.", [
        ("What is the guest network called? Answer in one complete sentence.", "Installer's notes -- {}"),
        ("You print cards for visitors. Write the network name only.", "it_desk: {json}\nWhat is the network called?"),
    ], "Marigold", "The guest network is called Marigold."),
    Chain("subtitle-track", "The documentary is fully edited. The sound mix is done. The subtitles must be in Hungarian. The rights are cleared. The poster is ready.", [
        ("You supervise post-production. Reply in one short, full sentence.", "Delivery sheet: {}\n\nIn which language must the subtitles be?"),
        ("Pass the requirement on in one short sentence. Keep the language.", "Requirement >> {}"),
        ("Which language are the subtitles in? Output the language alone.", "<job>\n{}\n</job>"),
    ], "Hungarian", "The subtitles must be in Hungarian."),
    Chain("solar-panels", "The roof is sound. The design uses 26 panels. There is little shade. The grid operator has agreed. Scaffolding is needed. The owner has signed.", [
        ("You survey homes for solar power. Answer with one short, complete sentence.", "survey: {}\nquestion: How many panels does the design use?"),
        ("You order materials. Output the number of panels only.", "From: surveyor\nTo: purchasing\n\n{}\n\nHow many panels?"),
    ], r"\b26\b|twenty.six", "The design uses 26 panels.", separate_runs=True),
    Chain("vet-herd", "The sick animals are alpacas. The farmer rang at dawn. The barn is dry. The feed has not changed. The lane is passable.", [
        ("You take calls at a farm vet's practice. Reply with one full sentence.", "Call notes: {}\nWhich animals are sick?"),
        ("Restate the call for the vet on duty in one short sentence. Name the animals.", "Call: {json}"),
        ("You pack the vet's kit. Reply with the kind of animal only.", "Pager: {}\n\nWhich animals are sick?"),
    ], "alpaca", "The sick animals are alpacas."),
    Chain("exam-hall", "The papers have been printed. Two invigilators are confirmed. Calculators are allowed. The exam will be held in Faraday Hall. Results go out by email.", [
        ("You are an exams officer. In one short, complete sentence, say where the exam will be held.", "Arrangements\n============\n{}"),
        ("You send reminders to students. Output the name of the hall only.", "[exams office] {}\n[reminders] Which hall is it?"),
    ], "Faraday", "The exam will be held in Faraday Hall."),
    Chain("refit-flooring", "The flat is empty. The walls have been plastered. The wiring passed its test. The skip arrives soon. The budget is agreed. The new floor will be made of cork.", [
        ("You manage refurbishments. Answer in one short, complete sentence.", "What will the new floor be made of?\n\nSite meeting: {}"),
        ("What is the floor made of? Reply with the material only.", "{json}"),
    ], r"\bcork", "The new floor will be made of cork."),
    Chain("printer-driver", "The office has moved upstairs. The new printer is made by Kyocera. Its cable is plugged in. Staff cannot print yet.", [
        ("You triage IT requests. Reply with one short, complete sentence.", "Request:\n```\n{}\n```\nWho makes the new printer?"),
        ("You escalate tickets. Say the same thing in one short sentence, with the maker's name.", "First line: {}"),
        ("You install drivers. Output the manufacturer only.", "ticket = {json}\nWho makes the printer?"),
    ], "Kyocera", "The new printer is made by Kyocera.", separate_runs=True),
    Chain("photo-credit", "The story runs on the front page. The lawyers have read it. The photo was taken by Tobias Okafor. The headline is final. The caption is short.", [
        ("Who took the photo? Answer in one full sentence.", "Picture desk notes:\n> {}"),
        ("You write photo credits. Output the photographer's name only.", "Who took the photo?\n\nPicture editor: {}"),
    ], "Okafor|Tobias", "The photo was taken by Tobias Okafor."),
    Chain("boiler-fuel", "The plant heats the whole estate. Its permit was renewed. The pumps are new. The plant burns straw. Stocks are running low. The yard has room.", [
        ("You run a district heating plant. Use one short, complete sentence.", "Operations brief | {}\n\nWhat does the plant burn?"),
        ("You buy fuel. Reply with the name of the fuel only.", "Plant manager: {}\nWhich fuel does the plant burn?"),
    ], "straw", "The plant burns straw.", separate_runs=True),
    Chain("library-author", "The class will read a novel by Steinbeck. The term starts soon. The old copies are worn out. The head has approved the purchase.", [
        ("You plan reading lists. Answer with one short, whole sentence.", "<minutes>{}</minutes>\n<ask>Whose novel will the class read?</ask>"),
        ("Repeat the request for the librarian in one short sentence. Keep the author's name.", "Request: {}"),
        ("You search the library catalogue. Output the author's name only.", "Librarian's inbox: {}\nWho is the author?"),
    ], "Steinbeck", "The class will read a novel by Steinbeck."),
    Chain("orchard-drink", "The harvest is in. The crates have been washed. The farm grows mangoes. The press is ready. Bottles arrive tomorrow.", [
        ("You keep records for a growers' cooperative. Reply in one short, complete sentence.", "Member file: {}\nWhat does the farm grow?"),
        ("You name products. Reply with a two-word name for the juice.", "Records agent: {}\n\nWhat juice can be made from this farm's fruit?"),
    ], "mango", "The farm grows mangoes."),
    Chain("exchange-nation", "The student has good marks. Her grant is confirmed. She has found a room. She will spend the term in Lisbon. Her tutor approves.", [
        ("You advise exchange students. Answer in one short, complete sentence.", "Student file: {}\n\nIn which city will she spend the term?"),
        ("Repeat the placement in one short sentence. Keep the city.", "Placement: {}"),
        ("You arrange travel cover. Answer with the name of a country only.", "Exchange office: {}\nIn which country is that city?"),
    ], "Portugal", "She will spend the term in Lisbon."),
    Chain("newsroom-desk", "The reporter filed on time. The article is about Wimbledon. The quotes are checked. It needs a light edit.", [
        ("You log incoming copy. Say in one full sentence what the article is about.", "Copy queue: {}"),
        ("You tag articles for the sports pages. Reply with the name of a sport only.", "News desk: {}\nWhich sport is played there?"),
    ], "tennis", "The article is about Wimbledon.", separate_runs=True),
    Chain("letting-species", "The applicant has a steady job. His references are good. He does not smoke. He can move in at once. He owns a parrot.", [
        ("You screen rental applications. Reply with one short, complete sentence.", "APPLICATION\n{}\nWhich pet does the applicant own?"),
        ("You fill in the pet clause of a lease. Reply with one word.", "Screening result: {}\n\nIs the pet a dog, a bird or a fish?"),
    ], r"\bbird", "He owns a parrot."),
    Chain("migration-supplier", "The old servers are being retired. The workloads will move to Azure. The data has been copied. Downtime will be brief. Users have been told.", [
        ("You plan IT migrations. Answer in one short, full sentence.", "Project update: {}\n\nWhere will the workloads move?"),
        ("You set up supplier accounts. Reply with a company name only.", "step=migration_plan output={json}\nWhich company owns that cloud platform?"),
    ], "Microsoft", "The workloads will move to Azure."),
    Chain("self-meter", "The customer moved in last month. She pays by direct debit. Her tariff is fixed. She prefers paper bills.", [
        ("You look after energy accounts. Reply in one short, complete sentence.", "Account notes: {}\nHow does the customer pay?"),
        ("You record meter readings. Output the reading only.", "Accounts agent: {}\n\nThe meter reading is 7418. What is the meter reading?"),
    ], "7,?418", "The meter reading is 7418.", is_chain=False),
    Chain("self-greenhouse", "The vents were opened at noon. The beds were watered by hand. The glass is clean. No pests were seen. The heater is off.", [
        ("Say in one full sentence how the beds were watered.", "Grower's log: {}"),
        ("Repeat the log entry in one short sentence.", "Entry: {}"),
        ("Which herb must be picked today? Reply with the herb only.", "The herb to pick today is tarragon.\n\nLast shift: {json}"),
    ], "tarragon", "The herb to pick today is tarragon.", is_chain=False, separate_runs=True),
    Chain("self-sponsor", "The radio show is broadcast live. It takes calls from listeners. The host is back from leave. Ratings are steady. The jingle is new. The studio was repainted.", [
        ("You write programme notes. Answer with one short, complete sentence.", "How is the show broadcast?\n\nStation memo: {}"),
        ("You schedule adverts. Output the sponsor's name only.", "<notes>{}</notes>\nThis week's sponsor is Brightwell.\nWho is this week's sponsor?"),
    ], "Brightwell", "This week's sponsor is Brightwell.", is_chain=False),
]
# fmt: on
