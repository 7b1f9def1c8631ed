"""Held-out chains for Granite. A model wrote them, and they were kept apart from work on the search."""

# ruff: noqa: E501

from __future__ import annotations

from .chain import Chain

# fmt: off
CHAINS = [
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
