"""Held-out chains for Granite. A model wrote them, and they were kept apart from work on the search."""

# ruff: noqa: E501

from __future__ import annotations

from .chain import Chain

# fmt: off
CHAINS = [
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
