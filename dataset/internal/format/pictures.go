package format

import "github.com/mercer/mercer/dataset/internal/format/picture"

func isFolder(in *Input) bool { return in.mode != nil && in.mode.IsDir() }

func readPictureFolder(in *Input) error { return picture.ReadFolder(in.Request) }

func isPicture(in *Input) bool { return picture.Starts(in.Start) || isNamedPicture(in) }

// isNamedPicture goes by the name if the model takes pictures, so that a damaged one is not tried as a table.
func isNamedPicture(in *Input) bool {
	return in.mode != nil && in.mode.IsRegular() && picture.IsNamed(in.Path) && picture.Suits(in.Trained.RowShape)
}

func readPicture(in *Input) (err error) {
	var content []byte
	if !isNamedPicture(in) {
		if content, err = in.ReadAll(); err != nil {
			return err
		}
	}
	return picture.ReadOne(in.Request, content)
}
