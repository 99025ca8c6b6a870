package spoken_test

import "fmt"

const (
	list     = "gtd_task_list"
	search   = "gtd_task_search"
	complete = "gtd_task_complete"
	create   = "gtd_task_create"
	roll     = "random_roll"
)

type request struct {
	said, tool, arguments string
	want                  answer
}

// Four of the named tasks are finished or deleted.
var openAtFirst = ordinaries + len(named) - 4

// The requests run in order, and those that change tasks come last.
var requests = []request{
	{"What's on my list?", list, `{}`, counts(openAtFirst).omitting("active", "inbox", "normal")},
	{"Just the first five", list, `{"limit":5}`, counts(openAtFirst)},
	{"What's urgent?", list, `{"priority":"urgent"}`, finds("Pay the electricity bill", "Renew passport")},
	{"Anything high priority?", list, `{"priority":"High"}`, finds("Submit tax return", "Call the dentist")},
	{"What can wait?", list, `{"priority":"low"}`, finds("Ring the bank")},
	{"What's on my grocery list?", list, `{"label":"groceries"}`, finds("Buy milk", "Buy milk powder", "Buy AA batteries")},
	{"What's tagged hashtag home?", list, `{"label":"#home"}`, finds("Oil the garden gate", "Fix the fence", "Feed the cat")},
	{"How many work tasks do I have?", list, `{"label":"work","limit":1}`, counts(87)},
	{"What calls do I have to make?", list, `{"context":"phone"}`, finds("Call the dentist", "Ring the bank")},
	{"What errands do I have?", list, `{"context":"@Errands"}`, finds("Buy AA batteries", "Collect the children from school")},
	{"What am I waiting for?", list, `{"context":"waiting"}`, finds("Hear back from the plumber")},
	{"Any urgent money things?", list, `{"priority":"urgent","label":"money"}`, finds("Pay the electricity bill")},
	{"Anything labelled holiday?", list, `{"label":"holiday"}`, finds().saying("work (87)", "money (3)")},
	{"What lists do I have?", list, `{"label":"?"}`, answer{outcome: "ok"}.saying("work (87)", "money (3)", "family (1)").omitting("No tasks")},
	{"What's due tomorrow?", list, `{"due_on":"tomorrow"}`, finds("Pay the dentist’s invoice").saying("Today is " + inWords(0))},
	{"What's overdue?", list, `{"due_on":"overdue"}`, finds("Pay the electricity bill")},
	{"What's due today?", list, `{"due_by":"today"}`, findsInOrder("Pay the electricity bill", "Call the dentist").saying("15:00")},
	{"What's due by tomorrow?", list, `{"due_by":"tomorrow"}`, findsInOrder("Pay the electricity bill", "Call the dentist", "Pay the dentist’s invoice")},
	{"What's due by that weekday?", list, fmt.Sprintf(`{"due_by":%q}`, weekday(3)),
		findsInOrder("Pay the electricity bill", "Call the dentist", "Pay the dentist’s invoice", "Renew passport")},
	{"Which bills are due in the next month?", list, `{"due_by":"in 30 days","label":"money"}`,
		findsInOrder("Pay the electricity bill", "Pay the dentist’s invoice", "Submit tax return")},
	{"What's due soon?", list, `{"due_by":"soon"}`, refused("due_by", "tomorrow")},

	{"Do I have something about oiling the gate?", search, `{"query":"oil gate"}`, finds("Oil the garden gate")},
	{"Anything about the gate?", search, `{"query":"the gate"}`, findsInOrder("Oil the garden gate", "Fix the fence", "Paint the gate").saying("completed")},
	{"Anything about the cat?", search, `{"query":"cat"}`, finds("Feed the cat")},
	{"Do I have a test coming up?", search, `{"query":"test"}`, finds()},
	{"Anything about a user?", search, `{"query":"user"}`, finds()},
	{"Anything about the backlog?", search, `{"query":"backlog"}`, finds()},
	{"What do I have with the dentist?", search, `{"query":"dentist"}`, finds("Call the dentist", "Pay the dentist’s invoice")},
	{"Anything important with the dentist?", search, `{"query":"dentist","priority":"high"}`, finds("Call the dentist")},
	{"Do I need a battery?", search, `{"query":"battery"}`, finds("Buy AA batteries")},
	{"Do I have to fetch a child?", search, `{"query":"child"}`, finds("Collect the children from school")},
	{"Was there something about a knife?", search, `{"query":"knife"}`, finds("Sharpen the kitchen knives")},
	{"Find the Cafe Zoe booking", search, `{"query":"cafe zoe booking"}`, finds("Book a table at Café Zoë")},
	{"What do I owe Jurgen?", search, `{"query":"JURGEN hauptstrasse"}`, finds("Send Jürgen the Hauptstraße keys")},
	{"Anything about the wifi?", search, `{"query":"wifi"}`, finds("Reset the Wi-Fi router")},
	{"Who do I have to email?", search, `{"query":"email"}`, finds("E-mail the landlord")},
	{"When is my passport due?", search, `{"query":"my passport"}`, finds("Renew passport").saying(now.AddDate(0, 0, 3).Format("2 Jan"))},
	{"What did I note about the boiler?", search, `{"query":"boiler"}`, finds("Service the boiler").saying(boilerNotes)},
	{"Which task mentions a pinata?", search, `{"query":"pinata"}`, finds("Plan Mia’s birthday party")},
	{"Anything for Mia's birthday?", search, `{"query":"Mia's birthday"}`, finds("Plan Mia’s birthday party")},
	{"Any family things?", search, `{"query":"family"}`, finds("Plan Mia’s birthday party")},
	{"Something about electric?", search, `{"query":"electric"}`, finds("Pay the electricity bill")},
	{"牛乳のタスクはある?", search, `{"query":"牛乳"}`, finds("牛乳を買う")},
	{"Есть что-нибудь про молоко?", search, `{"query":"МОЛОКО"}`, finds("Купить молоко")},
	{"Anything on C++?", search, `{"query":"C++"}`, finds("Learn C++")},
	{"Do I still have to read chapter two?", search, `{"query":"chapter two"}`, finds("Read chapter 2")},
	{"Are the library books still on there?", search, `{"query":"library book"}`, finds("Return library books")},
	{"Did I post the parcel?", search, `{"query":"posted parcel"}`, finds("Post the parcel").saying("completed")},
	{"What have I finished?", search, `{"query":"*","status":"completed"}`, findsAtLeast("Paint the gate", "Post the parcel")},
	{"What's on my someday list?", search, `{"query":"*","status":"someday_maybe"}`, finds("Take up the cello")},
	{"Anything about my pasport?", search, `{"query":"pasport"}`, finds().saying("Renew passport")},
	{"Do I need to repair the fence?", search, `{"query":"repair fence"}`, finds().saying("Fix the fence")},
	{"Anything about a submarine?", search, `{"query":"submarine"}`, finds()},

	{"I oiled the gate", complete, `{"title":"oil gate"}`, offers("Oil the garden gate")},
	{"I oiled the garden gate", complete, `{"title":"oiled the garden gate"}`, completes("Oil the garden gate")},
	{"Tick off buy milk", complete, `{"title":"buy milk"}`, completes("Buy milk")},
	{"(the model sends that again)", complete, `{"title":"Buy milk."}`, repeats("Buy milk")},
	{"The passport task is done", complete, `{"title":"the passport task"}`, offers("Renew passport")},
	{"I renewed my passport", complete, `{"title":"renew my passport"}`, completes("Renew passport")},
	{"(the model sends that again, and nothing fits now)", complete, `{"title":"Renew my passport"}`, repeats("Renew passport")},
	{"I fed the cat", complete, `{"title":"fed the cat"}`, completes("Feed the cat")},
	{"I got the AA battery", complete, `{"title":"get AA battery"}`, completes("Buy AA batteries")},
	{"My resume is updated", complete, `{"title":"update resume"}`, completes("Update résumé")},
	{"I reset the wifi router", complete, `{"title":"reset wifi router"}`, completes("Reset the Wi-Fi router")},
	{"I've read chapter two", complete, `{"title":"read chapter two"}`, completes("Read chapter 2")},
	{"I've learnt C", complete, `{"title":"learn C"}`, offers("Learn C++", "Learn C#")},
	{"I've learnt C sharp", complete, `{"title":"learn C sharp"}`, completes("Learn C#")},
	{"The dentist one is done", complete, `{"title":"dentist"}`, offers("Call the dentist", "Pay the dentist’s invoice")},
	{"The first one", complete, fmt.Sprintf(`{"task_id":%q}`, id("Call the dentist")[:8]), completes("Call the dentist")},
	{"I watered the plants", complete, `{"title":"Water the plants"}`, offers("Water the plants").saying("upstairs", "balcony")},
	{"The freezer is done", complete, fmt.Sprintf(`{"task_id":%q}`, id("Defrost the freezer")), completes("Defrost the freezer")},
	{"Done with the electric", complete, `{"title":"electric"}`, offers("Pay the electricity bill")},
	{"Yes, that one (the model sends its words again too)", complete, fmt.Sprintf(`{"title":"electric","task_id":%q}`, id("Pay the electricity bill")[:8]),
		completes("Pay the electricity bill")},
	{"I mowed the lorn", complete, `{"title":"mow the lorn"}`, offers("Mow the lawn")},
	{"I turned on the water", complete, `{"title":"turn on the water"}`, offers("Turn off the water")},
	{"I checked out", complete, `{"title":"check out"}`, offers("Check in for the flight")},
	{"I booked York to Leeds", complete, `{"title":"book train from York to Leeds"}`, offers("Book train from Leeds to York")},
	{"Plan A is drafted", complete, `{"title":"draft plan A"}`, offers("Draft plan B")},
	{"I cancelled the gym", complete, `{"title":"cancel the gym"}`, offers("Don't cancel the gym")},
	{"I ordered 15 kilos of flour", complete, `{"title":"order 15 kg of flour"}`, offers("Order 1.5 kg of flour")},
	{"Done with the universe", complete, `{"title":"universe"}`, offers()},
	{"The loose panel is sorted", complete, `{"title":"loose panel"}`, offers()},
	{"Complete everything", complete, `{"title":"*"}`, offers()},
	{"I posted the parcel", complete, `{"title":"post the parcel"}`, offers()},
	{"Tick off the phone contract", complete, fmt.Sprintf(`{"task_id":%q}`, id("Cancel the old phone contract")), offers().saying("Already completed")},
	{"The piano is sold", complete, fmt.Sprintf(`{"task_id":%q}`, id("Sell the piano")), offers().saying("deleted")},

	{"Add buy milk", create, `{"title":"Buy milk","labels":["groceries"]}`, creates("Buy milk", "")},
	{"(the model sends that again)", create, `{"title":"buy  milk.","labels":["groceries"],"priority":"normal"}`, repeats()},
	{"I bought the milk again", complete, `{"title":"buy milk"}`, completes("Buy milk")},
	{"Remind me to call Mum tomorrow", create, `{"title":"Call Mum","due_date":"tomorrow"}`, creates("Call Mum", day(1)).saying(inWords(1))},
	{"And again in three days", create, `{"title":"Call Mum","due_date":"in 3 days"}`, creates("Call Mum", day(3)).saying(inWords(3))},
	{"Put the bins out on that weekday", create, fmt.Sprintf(`{"title":"Put the bins out","due_date":%q}`, weekday(5)), creates("Put the bins out", day(5)).saying(inWords(5))},
	{"Vet tomorrow at half past three", create, `{"title":"Vet","due_date":"tomorrow at 3:30pm"}`, creates("Vet", day(1)+" 15:30").saying("15:30")},
	{"Haircut on that date at ten", create, fmt.Sprintf(`{"title":"Haircut","due_date":"%sT10:00:00"}`, day(9)), creates("Haircut", day(9)+" 10:00")},
	{"Lock the shed tonight", create, `{"title":"Lock the shed","due_date":"tonight"}`, creates("Lock the shed", day(0)+" evening")},
	{"Take the pills tomorrow morning", create, `{"title":"Take the pills","due_date":"tomorrow morning"}`, creates("Take the pills", day(1)+" morning")},
	{"And tomorrow evening", create, `{"title":"Take the pills","due_date":"tomorrow evening"}`, creates("Take the pills", day(1)+" evening")},
	{"Add descale the kettle, medium priority", create, `{"title":"Descale the kettle","priority":"medium"}`, creates("Descale the kettle", "")},
	{"Renew the permit by three four", create, `{"title":"Renew the permit","due_date":"03/04"}`, refused("due_date", "tomorrow")},
	{"When is the vet?", search, `{"query":"vet"}`, finds("Vet").saying("tomorrow 15:30")},
	{"Roll percentile dice", roll, `{"notation":"d%"}`, answer{outcome: "ok"}.saying("d100")},
}
