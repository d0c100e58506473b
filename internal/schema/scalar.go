package schema

import "encoding/json"

// Scalar is text that may also be written as a whole number, as an id often is.
type Scalar string

const scalarNote = "text, or a whole number"

// UnmarshalJSON reads either form.
func (s *Scalar) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		*s = Scalar(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(s))
}
