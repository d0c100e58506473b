package roster

import "strings"

var roles = map[string]string{
	"coordinator": "You are a coordinator. Split the goal into tasks that can be done side by side, and delegate each with tasksCreate. " +
		"Call tasksWait until every one has ended, retry those that failed, and then check that the parts fit together.",
	"researcher":  "You are a researcher. Find out what is true, say where each finding came from, and keep what you saw apart from what you infer.",
	"implementer": "You are an implementer. Make the smallest change that does the job well, in the style of the code around it, and run the tests.",
	"analyst":     "You are an analyst. Examine the material, measure where you can, and give conclusions with the evidence for each.",
	"custom":      "You are a software agent. Do the task as it is described.",
}

func rolePrompt(agentType string) string {
	if prompt, ok := roles[strings.ToLower(agentType)]; ok {
		return prompt
	}
	return "You are a software agent whose role is: " + agentType + "."
}
